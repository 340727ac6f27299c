"""`make bench`: pressrelay against a bare script, on the same real WordPress."""
