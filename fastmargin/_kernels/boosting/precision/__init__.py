"""The integer units of a tree, and finer ones for the nodes whose rows they round away."""
