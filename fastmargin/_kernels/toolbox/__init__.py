"""The loops of the linear, kernel and histogram learners. May import `tree` and `runtime`."""
