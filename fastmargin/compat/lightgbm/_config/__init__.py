"""What LightGBM's parameters may be, how they bear on each other, and what they ask of us."""
