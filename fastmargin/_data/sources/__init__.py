"""The public Dataset, and the files, queries and functions that it reads."""
