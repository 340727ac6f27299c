"""What status, the console and alerts read and keep."""
