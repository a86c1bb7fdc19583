"""Random forests and single decision trees."""

from typing import Any

from fastmargin import _parameters as rules
from fastmargin._estimators.docstrings import with_parts
from fastmargin._estimators.forests.base import ForestClassifier, ForestRegressor

_DOCS = {
    "bagging": """n_estimators : int, default=100
        The number of trees.
    bootstrap : bool, default=True
        Give each tree rows drawn with replacement, rather than all of them.
    max_samples : int, float or None, default=None
        The draws for each tree, as a number or a share of the rows. None is as many as the rows.
    oob_score : bool or callable, default=False
        Predict each row by the trees that did not draw it. A callable `(y_true, y_pred)` takes
        the place of the accuracy or R².
    verbose : bool, default=False
        Show a progress bar.""",
    "classes": """class_weight : mapping, "balanced" or "balanced_subsample", optional
        Factors on the sample weights. The last balances the rows of each tree anew.
    cost_matrix : array or frame of shape (classes, actions), optional
        Makes `predict` choose the action of least expected cost.""",
    "trees": """    The columns tried at each split, as a number or a share; None is all.
        More are tried if none of them can split the node.
    max_depth : int or None, default=None
        The most splits between a root and a leaf.
    max_leaf_nodes : int or None, default=None
        The most leaves of a tree. The splits that gain most are then made first.
    min_samples_split : int or float, default=2
        The fewest distinct rows of a node that may split, as a number or a share.
    min_samples_leaf : int or float, default=1
        The fewest distinct rows in a leaf, as a number or a share.
    min_weight_fraction_leaf : float, default=0.0
        The least share of the tree's weight in a leaf.
    max_bins : int, default=255
        The most bins of a numeric column, besides one for missing values; up to 65,535.
    categorical_features : "auto", names, positions or a mask, default="auto"
        Category and text columns are always categorical. This names further ones.
    n_jobs : int or None, default=None
        The most threads: None is the physical cores, -1 all CPUs. It never changes the model.
    random_state : int, generator or None, default=None
        Seeds the draws of rows and columns. None is a fixed seed.""",
}


@with_parts(**_DOCS)
class FastForestClassifier(ForestClassifier):
    """A random forest that splits by Gini impurity and averages the class shares of its leaves.

    Parameters
    ----------
    {bagging}
    {classes}
    max_features : "sqrt", "log2", int, float or None, default="sqrt"
    {trees}

    Attributes
    ----------
    classes_ : array
    oob_score_, oob_decision_function_
        With `oob_score`: the out-of-bag accuracy, and probabilities of shape (rows, classes).
    feature_importances_, n_features_in_, feature_names_in_
        As in scikit-learn.
    """

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        max_features: float | str | None = "sqrt",
        max_depth: int | None = None,
        max_leaf_nodes: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        bootstrap: bool = True,
        max_samples: float | None = None,
        oob_score: Any = False,
        class_weight: Any = None,
        cost_matrix: Any = None,
        max_bins: int = 255,
        categorical_features: Any = "auto",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool | int = False,
    ) -> None:
        rules.keep_arguments(self, locals())


@with_parts(**_DOCS)
class FastForestRegressor(ForestRegressor):
    """A random forest that splits by squared error and averages the means of its leaves.

    Parameters
    ----------
    {bagging}
    max_features : "sqrt", "log2", int, float or None, default=1.0
    {trees}

    Attributes
    ----------
    oob_score_, oob_prediction_
        With `oob_score`: the out-of-bag R², and a prediction for each row.
    feature_importances_, n_features_in_, feature_names_in_
        As in scikit-learn.
    """

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        max_features: float | str | None = 1.0,
        max_depth: int | None = None,
        max_leaf_nodes: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        bootstrap: bool = True,
        max_samples: float | None = None,
        oob_score: Any = False,
        max_bins: int = 255,
        categorical_features: Any = "auto",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool | int = False,
    ) -> None:
        rules.keep_arguments(self, locals())


@with_parts(**_DOCS)
class FastTreeClassifier(ForestClassifier):
    """One decision tree, split by Gini impurity.

    Parameters
    ----------
    {classes}
    max_features : "sqrt", "log2", int, float or None, default=None
    {trees}

    Attributes
    ----------
    classes_ : array
    feature_importances_, n_features_in_, feature_names_in_
        As in scikit-learn.
    """

    def __init__(
        self,
        *,
        max_features: float | str | None = None,
        max_depth: int | None = None,
        max_leaf_nodes: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        class_weight: Any = None,
        cost_matrix: Any = None,
        max_bins: int = 255,
        categorical_features: Any = "auto",
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        rules.keep_arguments(self, locals())


@with_parts(**_DOCS)
class FastTreeRegressor(ForestRegressor):
    """One regression tree, split by squared error.

    Parameters
    ----------
    max_features : "sqrt", "log2", int, float or None, default=None
    {trees}

    Attributes
    ----------
    feature_importances_, n_features_in_, feature_names_in_
        As in scikit-learn.
    """

    def __init__(
        self,
        *,
        max_features: float | str | None = None,
        max_depth: int | None = None,
        max_leaf_nodes: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_bins: int = 255,
        categorical_features: Any = "auto",
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        rules.keep_arguments(self, locals())
