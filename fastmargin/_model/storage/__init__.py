"""The model file: a checked container, values as JSON and arrays, and records by stable name."""
