"""A ridge regression in each leaf of a tree. May import `boosting`, `binning` and `runtime`."""
