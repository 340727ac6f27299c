"""Seeded runs under faults, judged by what the site and the simulated channels really hold."""
