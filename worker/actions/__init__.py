"""What a person can ask for, from the command line or the console."""
