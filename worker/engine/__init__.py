"""What both engines share: the runner, the relay's clients, task names."""
