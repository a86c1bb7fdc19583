"""XGBoost's `cv`."""

import copy
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedKFold

from fastmargin._model.exchange.common import runs
from fastmargin._parameters import Integer, check_value
from fastmargin.compat._shared.options import as_list
from fastmargin.compat.xgboost._matrix.matrix import DMatrix, as_matrix
from fastmargin.compat.xgboost._training.folds import CVPack, Folds
from fastmargin.compat.xgboost._training.loop import Loop


def cv(
    params: Any,
    dtrain: Any,
    num_boost_round: int = 10,
    nfold: int = 3,
    stratified: bool = False,
    folds: Any = None,
    metrics: Any = (),
    obj: Any = None,
    *,
    maximize: bool | None = None,
    early_stopping_rounds: int | None = None,
    fpreproc: Any = None,
    as_pandas: bool = True,
    verbose_eval: bool | int | None = None,
    show_stdv: bool = True,
    seed: int = 0,
    callbacks: Any = None,
    shuffle: bool = True,
    custom_metric: Any = None,
) -> Any:
    """Each metric's mean and deviation over the folds, for each round up to the best.

    The folds are those that XGBoost would draw from the same seed. They keep queries whole.
    """
    loop, matrix = Loop(num_boost_round, obj, custom_metric, callbacks), as_matrix(dtrain)
    loop.add_shorthands(verbose_eval, show_stdv, early_stopping_rounds, maximize)
    pairs = list(params.items() if isinstance(params, Mapping) else params)
    listed = as_list(metrics or None) or [each for name, each in pairs if name == "eval_metric"]
    others, packs = {name: each for name, each in pairs if name != "eval_metric"}, []
    for inside, outside in _splits(matrix, nfold, stratified, folds, seed, shuffle):
        halves = (matrix.slice(rows, allow_groups=True) for rows in (inside, outside))
        parts: Any = *halves, dict(others)
        train, test, own = parts if fpreproc is None else fpreproc(*parts)
        packs.append(CVPack(train, test, [*own.items(), *(("eval_metric", m) for m in listed)]))
    if not packs:
        raise ValueError("folds must hold at least one pair of training rows and test rows.")
    fits, model = [(pack.bst, pack.dtrain) for pack in packs], Folds(packs)
    for session, pack in zip(loop.sessions(fits), packs, strict=True):
        session.tracked(pack.dtest, at_once=True)
    results: dict[str, list[float]] = {}

    def figures() -> Iterator[tuple]:
        found = (pack.bst._figures(pack.watchlist, custom_metric, bool(obj)) for pack in packs)
        for same in zip(*(own + custom for own, custom in found), strict=True):
            (set_name, name, _), values = same[0], [value for *_, value in same]
            summary = float(np.mean(values)), float(np.std(values))
            for suffix, value in zip(("mean", "std"), summary, strict=True):
                results.setdefault(f"{set_name}-{name}-{suffix}", []).append(value)
            yield set_name, name, summary

    loop.announce("before_training", model)
    loop.run(model, fits, figures)
    if loop.was_stopped and model.attr("best_iteration") is not None:
        results = {name: curve[: model.best_iteration + 1] for name, curve in results.items()}
    loop.announce("after_training", model)
    for pack in packs:
        pack.bst.reset()
    return _as_frame(results) if as_pandas else results


def _splits(
    matrix: DMatrix, nfold: int, stratified: bool, folds: Any, seed: int, shuffle: bool
) -> Any:
    if folds is not None and not hasattr(folds, "split"):
        return folds
    random, starts = np.random.RandomState(seed), matrix._query_starts
    queries, _ = matrix._queries_and_weights()
    if folds is None and stratified and starts is not None:
        raise ValueError("stratified=True would divide the queries of a matrix with groups.")
    n_units = matrix.num_row() if starts is None else len(starts) - 1
    if folds is None:
        check_value("nfold", nfold, [Integer(2, max(2, n_units))])
    if folds is not None or stratified:
        splitter = folds or StratifiedKFold(nfold, shuffle=True, random_state=seed)
        return _split_by(splitter, matrix, queries, random)
    parts = np.array_split(random.permutation(n_units) if shuffle else np.arange(n_units), nfold)
    if starts is not None:
        parts = [runs(starts[part], np.diff(starts)[part]) for part in parts]
    return [(np.concatenate(parts[:k] + parts[k + 1 :]), parts[k]) for k in range(nfold)]


def _split_by(splitter: Any, matrix: DMatrix, queries: Any, random: np.random.RandomState) -> list:
    """XGBoost seeds NumPy's global generator, which a splitter without a seed draws from."""
    if getattr(splitter, "random_state", 0) is None:
        splitter = copy.copy(splitter)
        splitter.random_state = random
    labels = np.zeros(matrix.num_row()) if matrix._label is None else matrix.get_label()
    groups = {} if queries is None else {"groups": queries}
    return list(splitter.split(X=labels, y=labels, **groups))


def _as_frame(results: dict[str, list[float]]) -> Any:
    try:
        import pandas
    except ImportError:
        return results
    return pandas.DataFrame(results)
