"""A Booster's columns, importances and dumps."""

import os
from dataclasses import replace
from typing import Any

import numpy as np

from fastmargin._data.reading.names import joined_names
from fastmargin._model.exchange.xgboost.objectives import FILE
from fastmargin._model.exchange.xgboost.writer import feature_types
from fastmargin._parameters import Choice, check_value
from fastmargin.compat.xgboost._booster import dumps, graphs
from fastmargin.compat.xgboost._booster.rounds import Rounds
from fastmargin.compat.xgboost._contents import Categories, checked_types, read_feature_map

_IMPORTANCES = ("weight", "gain", "cover", "total_gain", "total_cover")
_WRITERS = {"text": dumps.as_text, "json": dumps.as_json, "dot": graphs.as_dot}


class Inspection(Rounds):
    """`fmap` is the path of a file with other names and types for the columns."""

    def num_features(self) -> int:
        return self._model.schema.n_columns

    @property
    def feature_names(self) -> list[str] | None:
        names = None if self._is_empty() else self._model.schema.names
        return None if names is None else joined_names(names)

    @feature_names.setter
    def feature_names(self, names: Any) -> None:
        names = None if names is None else tuple(map(str, names))
        if names is not None and not len(names) == len(set(names)) == self.num_features():
            raise ValueError(f"feature_names needs {self.num_features()} distinct names: {names}.")
        model = self.reset()._model
        self._latest = replace(model, schema=replace(model.schema, names=names))

    @property
    def feature_types(self) -> list[str] | None:
        return None if self._is_empty() else feature_types(self._model)

    @feature_types.setter
    def feature_types(self, types: Any) -> None:
        """They shape the dumps. Which columns are categorical is settled by training."""
        types = [] if types is None else checked_types(types, self.num_features())
        model = self.reset()._model
        described = {**model.parameters.get(FILE, {}), "feature_types": types}
        self._latest = replace(model, parameters={**model.parameters, FILE: described})

    def get_categories(self, export_to_arrow: bool = False) -> Categories:
        return Categories(self._model.category_labels(), self.feature_names, self.num_features())

    def get_score(self, fmap: Any = "", importance_type: str = "weight") -> dict[str, float]:
        """The importance of each column that has a split. "gain" and "cover" are per split."""
        values, names = self._importances(importance_type), self._columns(fmap).names
        return {names[j]: float(values[j]) for j in np.flatnonzero(self._importances("weight"))}

    def get_fscore(self, fmap: Any = "") -> dict[str, float]:
        return self.get_score(fmap)

    def get_dump(
        self, fmap: Any = "", with_stats: bool = False, dump_format: str = "text"
    ) -> list[str]:
        """Each tree as "text", "json" or "dot"."""
        check_value("dump_format", dump_format, [Choice(*_WRITERS)])
        return _WRITERS[dump_format](self._model, self._columns(fmap), with_stats)

    def dump_model(
        self, fout: Any, fmap: Any = "", with_stats: bool = False, dump_format: str = "text"
    ) -> None:
        """Write `get_dump` to a path or an open file. It cannot be loaded again."""
        trees = self.get_dump(fmap, with_stats, dump_format)
        if dump_format == "json":
            text = "[\n" + ",\n".join(trees) + "\n]"
        else:
            text = "".join(f"booster[{k}]:\n{tree}" for k, tree in enumerate(trees))
        if isinstance(fout, str | os.PathLike):
            with open(os.path.expanduser(fout), "w", encoding="utf-8") as file:
                file.write(text)
        else:
            fout.write(text)

    def trees_to_dataframe(self, fmap: Any = "") -> Any:
        """A pandas frame with a row for each node."""
        import pandas

        frame = pandas.DataFrame(dumps.as_rows(self._model, self._columns(fmap)))
        return frame.sort_values(["Tree", "Node"], ignore_index=True) if len(frame) else frame

    def get_split_value_histogram(
        self, feature: str, fmap: Any = "", bins: int | None = None, as_pandas: bool = True
    ) -> Any:
        """The upper edge and the count of each bin of a column's thresholds that holds any."""
        columns = self._columns(fmap)
        column = columns.names.index(feature) if feature in columns.names else None
        if column is not None and columns.types[column] == "c":
            raise ValueError(f"Column {feature!r} is categorical, so it has no split values.")
        values = [] if column is None else dumps.split_values(self._model, columns, column)
        n_distinct = len(set(values))
        counts, edges = np.histogram(values, max(1, min(n_distinct, bins or n_distinct)))
        table = np.column_stack([edges[1:], counts])[counts > 0]
        if not as_pandas:
            return table
        import pandas

        return pandas.DataFrame(table, columns=["SplitValue", "Count"])

    def _is_empty(self) -> bool:
        return self._session is self._latest is self._cached is None

    def _columns(self, fmap: Any) -> dumps.Columns:
        n_columns = self.num_features()
        if fmap:
            return dumps.Columns(*read_feature_map(fmap, n_columns))
        names = self.feature_names or [f"f{j}" for j in range(n_columns)]
        return dumps.Columns(names, self.feature_types or ["q"] * n_columns)

    def _importances(self, kind: str) -> np.ndarray:
        check_value("importance_type", kind, [Choice(*_IMPORTANCES)])
        splits = self._model.ensemble.importances("split")
        if kind == "weight":
            return splits
        totals = self._model.ensemble.importances(kind.removeprefix("total_"))
        return totals if kind.startswith("total_") else totals / np.maximum(splits, 1)
