"""The best-first grower of boosted trees. `grower` is its entry, `grow_tree` lists the steps, and
`worker` the state of each. May import `tree` and `runtime`.
"""
