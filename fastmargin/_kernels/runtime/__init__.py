"""Threads, barriers, vector paths, exact sums, exp and log, and hashing."""
