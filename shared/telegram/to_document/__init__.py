"""From Telegram messages to a Document. Pure."""
