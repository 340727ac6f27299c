"""Takes updates in, by webhook or by polling, and stores them."""
