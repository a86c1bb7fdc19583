"""The parts of the docstring that the boosted classifier and regressor share."""

from fastmargin._estimators.docstrings import with_parts

_PARAMETERS = """n_estimators : int, default=100
        The most rounds. A round adds one tree for each output.
    learning_rate : float, sequence or callable, default=0.1
        The factor on every leaf value. A schedule gives one for each round: a sequence, whose last
        serves any later rounds, or a function of the round's number, counted from 0.
    boosting : {"plain", "dart", "forest"}, default="plain"
        "dart" fits each round with some earlier trees dropped, and then rescales them. "forest"
        fits every round to the starting scores, and averages the rounds.
    parallel_trees : int, default=1
        The trees for each output in a round. They share its derivatives and its learning rate.
    drop_rate : float, default=0.1
        Under DART, the share of the earlier rounds that a round drops.
    skip_drop : float, default=0.5
        Under DART, the chance that a round drops nothing.
    max_drop : int or None, default=50
        Under DART, the most rounds that a round drops.
    max_leaf_nodes : int or None, default=31
        The most leaves of a tree, up to 65,535, which None also means.
    max_depth : int or None, default=None
        The most splits between a root and a leaf.
    grow_policy : {"best_first", "depthwise"}, default="best_first"
        Split the leaf that gains most, or finish each depth before the next.
    min_samples_leaf : int, default=20
        The fewest training rows in a leaf, counted exactly.
    min_child_weight : float, default=0.0
        The least sum of weighted Hessians in a leaf.
    min_split_gain : float, default=0.0
        The gain that a split must exceed: twice the fall in the summed, weighted loss.
    l1_regularization : float, default=0.0
        The L1 penalty on leaf values.
    l2_regularization : float or "auto"
        The L2 penalty on leaf values. "auto", the classifier's default, is the mean sample
        weight, which a few far heavier rows do not inflate. The regressor's default is 0.
    path_smoothing : float, default=0.0
        Draws each node's value towards its parent's, which counts as this many rows.
    random_cuts : bool, default=False
        Try one random cut of each feature in a node, in place of all its cuts.
    linear_leaves : bool, default=False
        Fit a linear model in each leaf, on the numeric columns that its branch splits on.
    linear_l2 : float, default=0.0
        The L2 penalty on those models' slopes.
    vector_leaves : bool, default=False
        Grow one tree for all outputs, whose leaves hold a value for each.
    subsample : float or mapping, default=1.0
        The chance that a tree sees a row. A classifier takes a mapping from class to chance too.
    sampling : {"uniform", "goss", "gradient", "query"}, default="uniform"
        How `subsample` is drawn. "goss" keeps the largest gradients and reweights a sample of the
        rest, "gradient" draws rows in proportion to their gradients, and "query" whole queries.
    subsample_every : int, default=1
        The rounds for which one sample of the rows is kept.
    top_share : float, default=0.2
        Under GOSS, the share of the rows that is always kept. It is part of `subsample`.
    split_subsample : float, default=1.0
        The share of a tree's rows that chooses its splits. All of them give its leaf values. It
        saves time on millions of rows, and costs accuracy on fewer.
    max_features : float, default=1.0
        The share of the tree's features that is tried at each split.
    max_features_per_tree : float, default=1.0
        The share of the features that a tree may use.
    feature_weights : sequence or mapping, optional
        Each column's weight in those draws of features.
    feature_gain_factors : sequence or mapping, optional
        A factor on the gains of each column's splits.
    max_bins : int, sequence or mapping, default=255
        The most bins of a numeric column, besides one for missing values; up to 65,535. Each
        column may have a limit of its own, by position or name, which binds its categories too.
    min_samples_bin : int, default=1
        The fewest rows of the binning sample in a bin. Rarer categories count as missing.
    missing : {"nan", "zero", "none"}, default="nan"
        With "zero", zeros in numeric columns are missing too. With "none", NaN is read as zero.
    categorical_features : "auto", names, positions or a mask, default="auto"
        Category and text columns are always categorical. This names further ones.
    category_smoothing : float, default=10.0
        The rows' worth of damping on each level's step, by which levels are put in order.
    category_l2 : float, optional
        A further L2 penalty on splits by sets of levels. None adapts it to the column.
    min_samples_category : int, optional
        The fewest rows in a group of levels. None adapts it to the column.
    max_categories_in_split : int, default=32
        The most levels in the set of one split.
    max_categories_one_hot : int, default=4
        A column with up to this many levels is split one level against the rest.
    monotonic_cst : sequence or mapping, optional
        1 where the score may only rise with a column, -1 where it may only fall, and 0.
    monotonic_method : {"basic", "intermediate"}, default="basic"
        "intermediate" bounds a leaf by its neighbours' values, which restricts the trees less.
    monotonic_penalty : float, default=0.0
        Discourages splits on constrained columns near the root, and bars them from so many depths.
    interaction_cst : list of lists of columns, "pairwise" or "no_interactions", optional
        A branch uses the columns of one group only. The columns not named form one more group.
    early_stopping : bool or "auto", default="auto"
        Stop when the validation metric stalls, and keep the best round. "auto" does so when
        `fit` is given `X_val`; True holds out rows itself when it is not.
    validation_fraction : float, default=0.1
        The share of rows, of each class, to hold out.
    n_iter_no_change : int, default=10
        The rounds without progress after which to stop.
    tol : float, default=0.0
        The least change in the metric that counts as progress.
    metric : str, callable or list, optional
        What `history_` records; the first decides when to stop. None is "loss". Classifiers
        have "log_loss", "error_rate" and "auc"; regressors "mse", "rmse" and "mae". A callable
        takes `(y_true, y_pred[, sample_weight])`, and lower is better. Setting a metric also
        scores the training rows.
    warm_start : bool, default=False
        Go on from the fitted model, up to `n_estimators` rounds in all.
    n_jobs : int or None, default=None
        The most threads: None is the physical cores, -1 all CPUs. It never changes the model.
    random_state : int, generator or None, default=None
        Seeds sampling and rounding. None is a fixed seed.
    verbose : bool, default=False
        Show a progress bar."""

_START = """linear_start : bool, default=False
        Fit a linear model first, so that the trees learn only what it leaves.
    target_statistics : bool, default=False
        Learn an effect for each level of a column with 16 or more, in place of splitting on it.
        The trees see each training row's effect as the other rows give it."""

_ATTRIBUTES = """n_iter_ : int
        The rounds kept.
    history_ : dict
        `history_[set][metric]` lists every round's figure; the sets are "training" and
        "validation".
    feature_importances_, n_features_in_, feature_names_in_
        As in scikit-learn."""


with_shared_docs = with_parts(start=_START, parameters=_PARAMETERS, attributes=_ATTRIBUTES)
