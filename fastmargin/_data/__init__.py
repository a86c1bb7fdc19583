"""From data as users hold it to a Dataset: schema, targets, bins. It may import `_kernels`."""
