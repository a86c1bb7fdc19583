"""What the booster and the forest share: binned features, row partitions, the queue of leaves
and the flat arrays of finished trees. May import `runtime`.
"""
