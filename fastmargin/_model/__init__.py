"""The fitted Model: predict, explain, save, export. It may import `_data` and `losses`."""
