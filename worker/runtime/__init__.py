"""How the long-running roles are put together."""
