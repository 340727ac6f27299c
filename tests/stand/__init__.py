"""Real servers and simulated messengers for tests, demos and benchmarks. See README.md."""
