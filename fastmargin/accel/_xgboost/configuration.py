"""A real booster's configuration, which XGBoost has checked, as the drop-in's parameters."""

import json
from typing import Any

import numpy as np
import xgboost

from fastmargin._model.exchange.xgboost.objectives import floats_in, settings_in
from fastmargin.compat._shared.options import parsed, refuse
from fastmargin.compat.xgboost._parameters import HONOURED, LACKING

_LISTS = ("quantile_alpha", "expectile_alpha")
OUR_OWN = ("split_subsample",)  # parameters that XGBoost lacks
KEPT = "_fastmargin_parameters"  # the booster's attribute for them, which its copies get too


class Configuration:
    def __init__(self, booster: Any, own: dict[str, Any] | None = None) -> None:
        self._own, self.document = own or {}, json.loads(booster.save_config())
        self.learner = learner = self.document["learner"]
        self.shape: dict[str, str] = learner["learner_model_param"]
        self.objective: str = learner["objective"]["name"]
        self._outer = learner["gradient_booster"]
        self.booster: dict[str, Any] = self._outer.get("gbtree", self._outer)  # under DART
        self.n_columns = int(self.shape["num_feature"])
        self.n_outputs = max(int(self.shape["num_class"]), int(self.shape["num_target"]))

    @property
    def base_score(self) -> np.ndarray:
        return floats_in("base_score", self.shape["base_score"]).astype(np.float32)

    @property
    def is_base_score_given(self) -> bool:
        return self.shape["boost_from_average"] == "0"

    @property
    def is_dart(self) -> bool:
        """Later releases have no such booster, and drop trees under any."""
        rates = self._outer.get("dart_train_param", {})
        drops = any(float(rates.get(name, 0)) for name in ("rate_drop", "one_drop"))
        return drops or self._outer["name"] == "dart"

    @property
    def n_jobs(self) -> int | None:
        count = int(self.learner["generic_param"]["nthread"])
        return max(count, 0) or xgboost.get_config().get("nthread") or None

    def require_trees_on_the_cpu(self) -> None:
        if (device := self.learner["generic_param"]["device"]) != "cpu":
            refuse(f"device={device!r}")
        if self.booster["name"] != "gbtree":
            refuse(f"booster={self.booster['name']!r}")

    def parameters(self) -> dict[str, Any]:
        """All but `base_score`."""
        self.require_trees_on_the_cpu()
        if xgboost.collective.is_distributed():
            refuse("XGBoost's distributed training")
        texts: dict[str, str] = {}
        for metric in self.learner["metrics"]:
            own = settings_in(metric)
            texts |= {name: own[name] for name in own if not name.startswith("lambdarank_")}
        for block in (self.learner["objective"], self._outer, self.booster, self.learner):
            texts |= settings_in(block)
        if not self.booster["specified_updater"]:
            del texts["updater"]
        if texts["tree_method"] == "exact":
            refuse("tree_method='exact' under the accelerator")
        names = texts.keys() & {*HONOURED, *LACKING} - {"base_score", "boost_from_average"}
        params = {name: _value(name, texts[name]) for name in sorted(names)} | self._own
        params["booster"] = "dart" if self.is_dart else "gbtree"
        metrics = [
            metric["name"]
            for metric in self.learner["metrics"]
            # Only the default one samples pairs, and its name alone would mean another.
            if settings_in(metric).get("lambdarank_pair_method") != "mean"
        ]
        return params | {"n_jobs": self.n_jobs or 0} | ({"eval_metric": metrics} if metrics else {})


def _value(name: str, text: str) -> Any:
    if name.endswith("_constraints"):
        return text
    if name in _LISTS:
        return list(map(_shortest, floats_in(name, text))) if text.strip("[]() ") else None
    return _shortest(value) if isinstance(value := parsed(text), float) else value


def _shortest(value: float) -> float:
    """XGBoost holds 0.1 in float32, and prints it as 0.100000001."""
    return float(str(np.float32(value)))
