"""The database: its tables, its leases, and a module of queries per subject."""
