"""The settings: their sections, and how they are read."""
