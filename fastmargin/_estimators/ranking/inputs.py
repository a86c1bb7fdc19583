"""A ranker's queries, positions and named metrics, as the core takes them."""

import re
from collections import ChainMap
from dataclasses import replace
from typing import Any

import numpy as np

from fastmargin._data.reader import RawData
from fastmargin._data.reading.categories import factorize
from fastmargin._data.reading.column import Coded
from fastmargin._data.reading.labels import Kind, kind_of_value
from fastmargin._data.schema import count_rows
from fastmargin._data.targets import Targets, as_codes, as_groups, as_values, as_weights
from fastmargin._kernels.runtime.cluster import LOCAL, Cluster
from fastmargin._objectives.metrics import Metric
from fastmargin._objectives.ranking import metrics
from fastmargin._objectives.ranking.position_bias import AdditiveBias
from fastmargin._objectives.ranking.queries import Gains

_METRIC = re.compile(r"(ndcg|map|precision)(?:@([1-9]\d*))?")
_BIAS_RATE = 0.1  # of the Newton step that each position's bias takes in a round


def require_groups(groups: Any, name: str) -> None:
    if groups is None:
        raise ValueError(
            f"A ranker needs {name}, the label of each row's query. To cross-validate, use "
            "FastMarginRankerCV. scikit-learn's own searches pass the labels on only after "
            "sklearn.set_config(enable_metadata_routing=True), and need a splitter like GroupKFold."
        )


def query_codes(groups: Any, n_rows: int, name: str = "groups") -> np.ndarray:
    """Numbered in the order of their first rows, so that the labels' type cannot change a fit."""
    require_groups(groups, name)
    try:
        coded = factorize(as_groups(groups, n_rows, name))
    except TypeError as error:
        raise ValueError(f"{name} has a label that cannot name a query: {error}.") from None
    if np.ma.is_masked(groups) or _has_missing(coded):
        raise ValueError(f"{name} contains NaN or another missing label: each row needs a query.")
    first_rows = np.full(len(coded.labels), n_rows)
    np.minimum.at(first_rows, coded.codes, np.arange(n_rows))
    return np.argsort(np.argsort(first_rows)).astype(np.int32)[coded.codes]


def _has_missing(coded: Coded) -> bool:
    if (coded.codes < 0).any():
        return True
    if isinstance(coded.labels, np.ndarray):
        return bool(np.isnan(coded.labels).any())
    return Kind.EMPTY in map(kind_of_value, coded.labels)


def require_pairs(targets: Targets, cluster: Cluster) -> None:
    queries: Any = targets.groups
    one_grade = np.empty(queries.max(initial=0) + 1)
    one_grade[queries] = targets.y
    if not any(cluster.gather((one_grade[queries] != targets.y).any())):
        raise ValueError(
            "No query has two rows of different grades, so there is nothing to rank. groups must "
            "give the rows of a query the same label."
        )


def named_metric(name: str, gains: Gains) -> Metric:
    """Ties are averaged, so that the order of the rows cannot flatter a model."""
    if name == "concordance":
        return Metric(name, metrics.concordance, greater_is_better=True)
    if not (match := _METRIC.fullmatch(name)):
        raise ValueError(
            "A metric is a callable, 'loss', 'concordance', or 'ndcg', 'map' or 'precision' with "
            f"an optional cut-off, as in 'ndcg@10'; got {name!r}."
        )
    k = int(match[2]) if match[2] else None
    measures = {
        "ndcg": metrics.ndcg(k, gains, averages_ties=True),
        "map": metrics.average_precision(k, averages_ties=True),
        "precision": metrics.precision(k, averages_ties=True),
    }
    return Metric(name, measures[match[1]], greater_is_better=True)


class Positions:
    """The bias that a fit learns, by the positions' codes, and the position behind each code."""

    def __init__(
        self,
        positions: Any,
        n_rows: int,
        earlier: dict[float, float],
        l2: float = 0.0,
        rate: float = _BIAS_RATE,
        cluster: Cluster = LOCAL,
    ) -> None:
        self.by_row, self._earlier = as_values(positions, n_rows, "positions"), earlier
        codes: Any = as_codes(self.by_row, n_rows, "positions", cluster)
        present, first_rows = np.unique(codes, return_index=True)
        own = dict(zip(present.tolist(), self.by_row[first_rows].tolist(), strict=True))
        by_code = ChainMap(*cluster.gather(own))
        self._by_code = [by_code[code] for code in range(len(by_code))]
        self._biases = np.array([earlier.get(each, 0.0) for each in self._by_code])
        self.bias = AdditiveBias(rate, l2, self._biases)

    def learned(self) -> tuple[np.ndarray, np.ndarray]:
        """The positions in order, and their biases."""
        biases = self._earlier | dict(zip(self._by_code, self._biases.tolist(), strict=True))
        positions, values = zip(*sorted(biases.items()), strict=True)
        return np.array(positions), np.array(values)


def with_queries(raw: RawData) -> RawData:
    groups = query_codes(raw.groups, count_rows(raw.X), f"groups{raw.suffix}")
    return replace(raw, groups=groups)


def weighty_targets(y: Any, weight: Any, groups: Any, n_rows: int) -> tuple[Targets, np.ndarray]:
    """The targets of the rows of positive weight, as in a fit, and which rows those are."""
    weight = as_weights(weight, n_rows)
    kept = np.arange(n_rows) if weight is None else np.flatnonzero(weight)
    if not len(kept):
        raise ValueError("There are no rows of positive sample_weight to score.")
    targets = Targets(as_values(y, n_rows), weight, None, query_codes(groups, n_rows))
    return targets.take(kept), kept
