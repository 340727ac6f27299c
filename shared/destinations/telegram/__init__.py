"""A Telegram channel, group or topic."""
