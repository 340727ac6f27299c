"""WordPress to the messengers."""
