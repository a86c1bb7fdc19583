"""Which kind of round a fit runs, and which rows its trees see."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from fastmargin import _parameters as rules
from fastmargin._training.settings import TreeSettings

PROBABILITY = rules.Real(0, 1, "[]")
RULES: rules.Rules = {
    "boosting": [rules.Choice("plain", "dart", "forest")],
    "parallel_trees": [rules.Integer(1)],
    "drop_rate": [PROBABILITY],
    "skip_drop": [PROBABILITY],
    "max_drop": [rules.NONE, rules.Integer(1)],
    "sampling": [rules.Choice("uniform", "goss", "gradient", "query")],
    "subsample": [rules.SHARE, rules.Instance(Mapping, "a mapping from class to share")],
    "subsample_every": [rules.Integer(1)],
    "top_share": [rules.Real(0, 1, "()")],
}


@dataclass(frozen=True)
class RoundSettings:
    """The fields that RULES lacks are details which the peers settle differently."""

    boosting: Literal["plain", "dart", "forest"] = "plain"
    parallel_trees: int = 1  # for each output in a round; they share its derivatives and its rate

    drop_rate: float = 0.1
    skip_drop: float = 0.5
    max_drop: int | None = 50
    drop_seed: int | None = None  # None is the seed of the trees
    drops_by_weight: bool = True  # a tree's chance to be dropped follows its weight
    # After k drops at the rate r, the dropped trees keep k/(k + 1), k/(k + r) or 1/(1 + r).
    drop_scaling: Literal["mean", "tree", "forest"] = "mean"
    drops_single_trees: bool = False  # rather than rounds; r is then divided among a round's trees
    drops_at_least_one: bool = False
    drops_earlier: bool = True  # the trees of a continued model too
    drops_base: bool = False  # the base scores are part of the first round's trees

    sampling: Literal["uniform", "goss", "gradient", "query"] = "uniform"
    subsample: float = 1.0  # under GOSS, `top_share` is part of it
    class_shares: tuple[float, ...] | None = None  # by class code, in place of `subsample`
    subsample_every: int = 1
    top_share: float = 0.2
    counts_earlier_rounds: bool = True  # of a continued model, towards GOSS's warm-up

    def __post_init__(self) -> None:
        if self.class_shares is not None and self.sampling != "uniform":
            raise ValueError(f"Shares by class have no meaning with sampling={self.sampling!r}.")
        if self.subsample_every > 1 and self.sampling in ("goss", "gradient"):
            raise ValueError(
                f"sampling={self.sampling!r} follows each round's gradients, so subsample_every "
                f"must be 1; got {self.subsample_every}."
            )
        if self.sampling == "goss" and self.top_share >= self.subsample:
            raise ValueError(
                f"top_share is a part of subsample, so it must be smaller; got {self.top_share} "
                f"and {self.subsample}."
            )

    @classmethod
    def from_parameters(
        cls, parameters: Mapping[str, Any], classes: np.ndarray | None = None
    ) -> "RoundSettings":
        """From checked parameters by the names in RULES. A class without a share keeps all rows."""
        same = {name: parameters[name] for name in parameters.keys() & RULES}
        if isinstance(same.get("subsample"), Mapping):
            same["class_shares"] = _class_shares(same.pop("subsample"), classes)
        return cls(**same)

    @property
    def takes_all_rows(self) -> bool:
        return self.subsample == 1 and self.class_shares is None

    def draws_nothing(self, trees: TreeSettings) -> bool:
        """Whether the same derivatives always give the same tree, but for their rounding."""
        shares = trees.max_features, trees.max_features_per_level, trees.max_features_per_tree
        least_share = min(trees.subsample, trees.split_subsample, *shares)
        return self.takes_all_rows and least_share == 1 and not trees.random_cuts

    def idle_parameters(self, trees: TreeSettings) -> dict[str, list[str]]:
        """The parameters that can have no effect, by a phrase that says when."""
        is_dart = self.boosting == "dart"
        cases = {
            "without boosting='dart'": (not is_dart, "drop_rate skip_drop max_drop"),
            "with skip_drop=1": (is_dart and self.skip_drop == 1, "boosting drop_rate max_drop"),
            "with drop_rate=0": (is_dart and self.drop_rate == 0, "boosting skip_drop max_drop"),
            "unless subsample, max_features or random_cuts makes the trees differ": (
                self.draws_nothing(trees),
                "parallel_trees" + " n_estimators" * (self.boosting == "forest"),
            ),
            "without sampling='goss'": (self.sampling != "goss", "top_share"),
            "with subsample=1": (self.takes_all_rows, "sampling subsample_every"),
            "with boosting='forest'": (self.boosting == "forest", "learning_rate"),
        }
        return {when: names.split() for when, (is_idle, names) in cases.items() if is_idle}


def _class_shares(shares: Mapping[Any, Any], classes: np.ndarray | None) -> tuple[float, ...]:
    if classes is None:
        raise ValueError("subsample gives a share for each class, but the targets have no classes.")
    labels = classes.tolist()
    for label, share in shares.items():
        if label not in labels:
            raise ValueError(f"subsample names {label!r}, which is not among the classes {labels}.")
        rules.check_value(f"The subsample of class {label!r}", share, [rules.SHARE])
    return tuple(float(shares.get(label, 1)) for label in labels)
