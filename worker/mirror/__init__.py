"""Telegram to WordPress."""
