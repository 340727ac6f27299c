"""A stand in memory: the real flows in one process, on a clock that tests move."""
