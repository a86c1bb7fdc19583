"""An example of each kind of round, tree and bin, for whatever passes parameters on."""

KINDS = {
    "dart": {"boosting": "dart", "drop_rate": 0.5, "skip_drop": 0.1},
    "forest": {"boosting": "forest", "subsample": 0.6},
    "parallel trees": {"parallel_trees": 2, "subsample": 0.6},
    "goss": {"sampling": "goss", "subsample": 0.5, "learning_rate": 0.5},
    "gradient sampling": {"sampling": "gradient", "subsample": 0.5},
    "bags": {"subsample": 0.6, "subsample_every": 2},
    "random cuts": {"random_cuts": True},
    "smoothing": {"path_smoothing": 30.0},
    "gain factors": {"feature_gain_factors": {1: 0.01}},
    "monotone": {
        "monotonic_cst": {0: -1},
        "monotonic_method": "intermediate",
        "monotonic_penalty": 1.0,
    },
    "linear leaves": {"linear_leaves": True},
    "linear start": {"linear_start": True},
    "vector leaves": {"vector_leaves": True},
    "bins": {"max_bins": {0: 3}, "missing": "zero", "min_samples_bin": 5},
}
