"""Threads, memory, vector paths, exact sums, exp and log, and hashing. Imports no other folder."""
