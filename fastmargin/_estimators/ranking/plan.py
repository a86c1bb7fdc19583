"""A ranker's fit, which may learn the bias of positions beside its trees."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from fastmargin._data.reader import RawData
from fastmargin._data.schema import count_rows
from fastmargin._estimators.boosting.plan import BoosterPlan
from fastmargin._estimators.ranking.inputs import Positions
from fastmargin._kernels.runtime.cluster import LOCAL, Cluster
from fastmargin._training.monitoring import Callback


class RankerPlan(BoosterPlan):
    """Queries come as `query_codes` numbers them, each with all of its rows on one machine."""

    def fit(
        self,
        training: RawData,
        validation: Mapping[str, RawData],
        callbacks: Sequence[Callback],
        cluster: Cluster = LOCAL,
    ) -> None:
        """A warm start goes on from the biases so far, and any other fit forgets them."""
        ranker = self.booster
        earlier = self._known_biases() if ranker.warm_start else {}
        if hasattr(ranker, "positions_") and not earlier:
            del ranker.positions_, ranker.position_bias_
        if training.positions is None:
            super().fit(training, validation, callbacks, cluster)
            return
        n_rows = count_rows(training.X)
        shown = Positions(training.positions, n_rows, earlier, ranker.position_l2, cluster=cluster)
        super().fit(self._with_bias(training, shown), validation, callbacks, cluster)
        ranker.positions_, ranker.position_bias_ = shown.learned()

    def check_positions(self, positions: Any) -> None:
        ranker = self.booster
        if positions is None:
            ranker._warn_if_set(["position_l2"], "without positions")
        elif ranker.objective == "xe_ndcg":
            raise ValueError("positions needs an objective of pairs, which 'xe_ndcg' is not.")
        elif ranker.boosting == "forest":
            raise ValueError("The bias of positions is learned over rounds, which a forest lacks.")

    def refit_leaves(self, raw: RawData, decay: float) -> Any:
        """The biases stay as they were fitted."""
        if raw.positions is not None:
            if not (known := self._known_biases()):
                raise ValueError("positions needs a ranker that was fitted with positions.")
            raw = self._with_bias(raw, Positions(raw.positions, count_rows(raw.X), known, rate=0.0))
        return super().refit_leaves(raw, decay)

    def _with_bias(self, raw: RawData, shown: Positions) -> RawData:
        self.objective = functools.partial(self.booster._objective, bias=shown.bias)
        return replace(raw, positions=shown.by_row)

    def _known_biases(self) -> dict[float, float]:
        known = (getattr(self.booster, name, []) for name in ("positions_", "position_bias_"))
        return dict(zip(*known, strict=True))
