"""Random forests and single trees."""
