"""What every package stands on: errors, HTTP, the retry policy, templates."""
