"""Brings a Telegram Desktop export into the mirror, and takes it out again."""
