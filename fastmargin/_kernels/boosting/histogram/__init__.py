"""Integer histograms of a node's rows, and the pool that keeps them. May import `..types`."""
