"""scikit-learn's rules for the columns of a frame."""

from typing import Any

import numpy as np
from narwhals.dependencies import is_pandas_dataframe

from fastmargin._data.reading.names import find_columns, plain_names
from fastmargin._data.reading.source import read
from fastmargin.compat._shared.errors import warn_caller


def with_undeclared_as_numbers(X: Any, declared: Any) -> Any:
    """Unless the dtypes decide, a category column of numbers is numeric if it is not declared."""
    if not is_pandas_dataframe(X):
        return X
    names, wanted = plain_names(list(X.columns)), () if declared is None else declared
    is_declared = np.zeros(X.shape[1], bool)
    is_declared[find_columns(wanted, names, X.shape[1], "categorical_features")] = True
    X = X.copy(deep=False)
    for j, dtype in enumerate(X.dtypes):
        codes_numbers = dtype.name == "category" and dtype.categories.dtype.kind in "biuf"
        if codes_numbers and not is_declared[j]:
            X.isetitem(j, X.iloc[:, j].astype(np.float64))
    return X


def warn_if_names_go_unchecked(estimator: Any, X: Any) -> None:
    """With names on one side only, columns in another order would pass unnoticed."""
    if hasattr(estimator, "feature_names_in_"):
        if hasattr(X, "columns") or read(X).names is not None:
            return
        fitted, given = "with", "none"
    elif hasattr(X, "columns") and all(isinstance(name, str) for name in X.columns):
        fitted, given = "without", "them"
    else:
        return
    warn_caller(
        f"{type(estimator).__name__} was fitted {fitted} feature names, but X has {given}: "
        "its columns are taken by position."
    )
