"""The estimator that orders the rows of each query."""
