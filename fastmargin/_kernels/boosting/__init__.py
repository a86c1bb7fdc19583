"""The best-first grower of boosted trees."""
