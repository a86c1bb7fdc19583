"""The other classifiers: linear, kernel, density, minimum-cost and the paper's booster."""
