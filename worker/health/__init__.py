"""One diagnosis, shown by status, the console and alerts."""
