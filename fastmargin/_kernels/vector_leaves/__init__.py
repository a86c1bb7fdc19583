"""The grower of boosted trees whose leaves hold a value for every output. `grower` is its entry,
`structure` lists the steps, and `types` the state. May import `boosting`, `tree` and `runtime`.
"""
