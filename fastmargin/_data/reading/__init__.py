"""Columns out of any array or frame, and the kinds of value that they hold."""
