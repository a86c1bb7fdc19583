"""Solvers of regularised risk, for the linear and kernel machines."""
