"""What Telegram sent, stored until it is published."""
