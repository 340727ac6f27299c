"""A Telegram post as the outbox's source."""
