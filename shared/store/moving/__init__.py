"""Moving everything to another database."""
