"""Telegram Desktop's JSON exports, read into messages in the Bot API's shape."""
