"""Reads channels over MTProto. Only `answers` and `file_ids` load without Telethon."""
