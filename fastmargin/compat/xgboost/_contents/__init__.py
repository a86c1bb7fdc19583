"""What a matrix holds, as XGBoost reports it, and the text files that hold or describe data."""

from fastmargin.compat.xgboost._contents.categories import Categories, labels_in
from fastmargin.compat.xgboost._contents.feature_maps import (
    checked_types,
    read_feature_map,
    types_of,
)
from fastmargin.compat.xgboost._contents.uris import read_uri
from fastmargin.compat.xgboost._contents.values import (
    finite_ends,
    present_values,
    quantile_cuts,
    some_rows,
)

__all__ = [
    "Categories",
    "checked_types",
    "finite_ends",
    "labels_in",
    "present_values",
    "quantile_cuts",
    "read_feature_map",
    "read_uri",
    "some_rows",
    "types_of",
]
