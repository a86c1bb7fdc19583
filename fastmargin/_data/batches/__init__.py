"""Rows that are read one batch at a time, and end in the schema and bins that memory would give."""
