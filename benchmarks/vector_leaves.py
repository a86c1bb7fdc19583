"""Many classes: one tree with vector leaves beside a tree for each class, ours and XGBoost's.

    python benchmarks/vector_leaves.py FOLDER [NAME ...]

The folder holds NAME.parquet, with the classes in the column `target`. Both libraries grow
best-first trees with 255 bins, an L2 penalty of 1 and no least number of rows in a leaf.
"""

import argparse
import time
from pathlib import Path

import xgboost
from sklearn.metrics import log_loss
from workloads import from_parquet

from fastmargin import FastMarginClassifier


def build(library, vectors, rounds, leaves, options):
    shared = {
        "n_estimators": rounds,
        "learning_rate": options.rate,
        "min_child_weight": 0.1,
        "n_jobs": options.threads,
    }
    if library == "fastmargin":
        return FastMarginClassifier(
            vector_leaves=vectors,
            max_leaf_nodes=leaves,
            min_samples_leaf=1,
            l2_regularization=1.0,
            **shared,
        )
    return xgboost.XGBClassifier(
        multi_strategy="multi_output_tree" if vectors else "one_output_per_tree",
        max_leaves=leaves,
        max_depth=0,
        grow_policy="lossguide",
        max_bin=255,
        **shared,
    )
