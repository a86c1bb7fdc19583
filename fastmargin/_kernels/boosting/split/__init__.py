"""The gain of a split, and the best one in a histogram. May import `..types`."""
