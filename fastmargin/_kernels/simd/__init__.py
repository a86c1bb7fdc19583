"""Kernels that are compiled once per instruction set; `paths.fastest` picks the build."""
