"""Read tables in place, choose bin edges and code the values. May import `runtime`."""
