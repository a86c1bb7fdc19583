"""Deep trees that try a few features at each split, one tree to a thread. `grower` is the entry.
May import `tree` and `runtime`.
"""
