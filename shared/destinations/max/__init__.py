"""A MAX channel or group."""
