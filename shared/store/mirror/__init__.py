"""Publications, their uploads and their imports."""
