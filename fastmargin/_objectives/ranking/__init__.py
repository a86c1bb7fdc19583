"""Objectives and metrics that compare the rows of a query with each other."""
