"""What a fitted ranker can do, whether it was fitted alone or chosen by a search."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
from sklearn.utils import Tags

from fastmargin._estimators.boosted import BoostedEstimator
from fastmargin._estimators.datasets import filled_in, truths
from fastmargin._estimators.ranking.inputs import weighty_targets
from fastmargin._kernels.runtime.threads import team_for
from fastmargin._model.link import IDENTITY, squeezed
from fastmargin._objectives.metrics import EvalSet, Metric
from fastmargin._objectives.ranking.objectives import LambdaRank
from fastmargin._objectives.targets import WeightedTargets


class BoostedRanker(BoostedEstimator):
    """In each method, `offset` is added to the scores and `n_iter` keeps only the first rounds."""

    _links = (IDENTITY,)
    # A ranker is of no use without its queries, so metadata routing need not be asked for them.
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}
    __metadata_request__score: ClassVar[dict[str, bool]] = {"groups": True}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def predict(self, X: Any, *, offset: Any = None, n_iter: int | None = None) -> np.ndarray:
        """A score for each row, by which to sort a query's rows from the highest down."""
        return squeezed(self._scores(X, offset, n_iter))

    def staged_predict(self, X: Any, *, offset: Any = None) -> Iterator[np.ndarray]:
        """`predict` after each round."""
        return map(squeezed, self._staged_scores(X, offset))

    def score(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        offset: Any = None,
    ) -> float:
        """The mean NDCG at `top_k` of the queries. One without a relevant row counts as 1."""
        known = *truths(X, y, sample_weight), filled_in(X, "groups", groups)
        return ndcg_of(self, self.predict(X, offset=offset), *known)

    def _ndcg(self) -> Metric:
        raise NotImplementedError


def ndcg_of(ranker: BoostedRanker, scores: np.ndarray, y: Any, weight: Any, groups: Any) -> float:
    """The ranker's `score`, from its predictions."""
    targets, kept = weighty_targets(y, weight, groups, len(scores))
    rows = WeightedTargets(targets, team_for(ranker.n_jobs)), scores[kept][None]
    return ranker._ndcg().measure(EvalSet(LambdaRank(), *rows))
