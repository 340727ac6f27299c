"""`init` and `doctor`, and the checks that they share. No check changes anything."""
