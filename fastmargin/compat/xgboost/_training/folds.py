"""The boosters of `cv`, as its callbacks see them."""

from typing import Any

from fastmargin.compat.xgboost._booster.booster import Booster
from fastmargin.compat.xgboost._matrix.matrix import as_matrix


class CVPack:
    """One fold's matrices and its booster, `bst`, whose methods it has too."""

    def __init__(self, dtrain: Any, dtest: Any, param: Any) -> None:
        self.dtrain, self.dtest = as_matrix(dtrain), as_matrix(dtest)
        self.watchlist = [(self.dtrain, "train"), (self.dtest, "test")]
        self.bst = Booster(param, [self.dtrain, self.dtest])

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "bst":
            raise AttributeError(name)
        return getattr(self.bst, name)

    def update(self, iteration: int, fobj: Any) -> None:
        self.bst.update(self.dtrain, iteration, fobj)

    def eval(self, iteration: int, feval: Any, output_margin: bool) -> str:
        return self.bst.eval_set(self.watchlist, iteration, feval, output_margin)


class Folds:
    """The model that the callbacks of `cv` get. It sets on every fold, and reads the first."""

    def __init__(self, cvfolds: list[CVPack]) -> None:
        self.cvfolds = cvfolds

    def set_attr(self, **kwargs: Any) -> None:
        for fold in self.cvfolds:
            fold.bst.set_attr(**kwargs)

    def set_param(self, params: Any, value: Any = None) -> None:
        for fold in self.cvfolds:
            fold.bst.set_param(params, value)

    def attr(self, key: str) -> str | None:
        return self.cvfolds[0].bst.attr(key)

    def num_boosted_rounds(self) -> int:
        return self.cvfolds[0].bst.num_boosted_rounds()

    @property
    def best_iteration(self) -> int:
        return self.cvfolds[0].bst.best_iteration

    @best_iteration.setter
    def best_iteration(self, iteration: int) -> None:
        self.set_attr(best_iteration=iteration)

    @property
    def best_score(self) -> float:
        return self.cvfolds[0].bst.best_score

    @best_score.setter
    def best_score(self, score: float) -> None:
        self.set_attr(best_score=score)
