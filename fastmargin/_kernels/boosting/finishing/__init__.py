"""What follows the choice of a tree's splits: other rows go down it, and it may be pruned."""
