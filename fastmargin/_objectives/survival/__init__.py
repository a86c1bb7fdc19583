"""Objectives and metrics of censored times."""
