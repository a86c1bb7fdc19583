"""A Booster in files and buffers, and its parameters as XGBoost's configuration."""

import os
from dataclasses import replace
from typing import Any

import numpy as np

import fastmargin
from fastmargin._estimators.boosting.imported import estimator_for
from fastmargin._model.atomic import FilePath, write_atomically
from fastmargin._model.exchange.xgboost.objectives import FOR_TRAINING, PARAMETERS
from fastmargin._model.exchange.xgboost.reader import Source, read_xgboost
from fastmargin._model.exchange.xgboost.writer import is_json_path, write_xgboost
from fastmargin._parameters import Choice, check_value
from fastmargin.compat._shared import format_1
from fastmargin.compat._shared.errors import warn_caller
from fastmargin.compat._shared.trained import Trained, with_native_link
from fastmargin.compat.xgboost._booster.config import read_config, write_config

_KEPT = (*FOR_TRAINING, "booster", "num_parallel_tree")
_SAVED = ("_objective", "_attributes", "_labels")
_OUR_FORMAT = b"\x89FAST"


class Files(Trained):
    """The methods of a Booster that save and load it."""

    _objective: str
    _attributes: dict[str, str]
    _started_afresh = False  # so a model of no rounds has not chosen its base score yet

    def save_model(self, fname: FilePath) -> None:
        """Write XGBoost's JSON if the suffix is .json, and otherwise its UBJSON.

        A model that these cannot hold is written in fastmargin's format, with a warning.
        """
        path, _ = os.path.expanduser(fname), self._model
        try:
            content = self._content(binary=not is_json_path(path))
        except ValueError as error:
            self._save_natively(path)
            warn_caller(
                f"{error} So it is saved in fastmargin's format, which XGBoost cannot read."
            )
        else:
            write_atomically(path, [content])

    def save_raw(self, raw_format: str = "ubj") -> bytearray:
        """What `save_model` would write, as "ubj" or "json"."""
        check_value("raw_format", raw_format, [Choice("ubj", "json")])
        return bytearray(self._content(binary=raw_format == "ubj"))

    def load_model(self, fname: Source) -> None:
        """Read a file or a buffer of XGBoost's, or a file of `save_model`."""
        if isinstance(fname, str | os.PathLike):
            with open(path := os.path.expanduser(fname), "rb") as file:
                if file.read(len(_OUR_FORMAT)) == _OUR_FORMAT:
                    return self._load_natively(path)
        saved = read_xgboost(fname)
        if saved.warning:
            warn_caller(saved.warning)
        self._latest, self._session, self._numeric_categories = saved.model, None, ()
        self._objective, self._attributes = saved.objective, saved.attributes
        self._labels, self._started_afresh = saved.classes, saved.is_blank
        if saved.classes is None and saved.estimator_type == "classifier":
            many = saved.objective.startswith("multi:")
            self._labels = np.arange(saved.model.n_outputs if many else 2)
        return None

    def save_config(self) -> str:
        """The parameters, as JSON in XGBoost's layout."""
        return write_config(self._model, self._objective, self._n_jobs)

    def load_config(self, config: str) -> None:
        """Take the parameters of `save_config`, for further training."""
        model = self._model
        parameters, self._n_jobs = read_config(config, model, self._objective, self._n_jobs)
        self._latest = replace(model, parameters={**model.parameters, PARAMETERS: parameters})

    def _is_blank(self) -> bool:
        made = self._session or self._latest
        return made is None or (self._started_afresh and not made.n_rounds)

    def _content(self, binary: bool) -> bytes:
        described = self._in_codes(), self._objective, self._attributes, self._labels
        given = described[0].parameters.get(PARAMETERS, {})
        is_blank = self._is_blank() and given.get("base_score") is None
        written = write_xgboost(*described, binary, exact=True, is_blank=is_blank)
        if written.warning:
            warn_caller(written.warning)
        return written.content

    def _save_natively(self, path: str) -> None:
        native = estimator_for(with_native_link(self._model), self._n_jobs)
        saved: dict[str, Any] = {name: getattr(self, name) for name in _SAVED}
        native._xgboost = saved | {"_link": self._model.link}
        native.save(path)

    def _load_natively(self, path: str) -> None:
        native = fastmargin.load(path)
        saved = vars(native).pop("_xgboost", None)
        if not isinstance(saved, dict) or saved.keys() - {"_renamed"} != {*_SAVED, "_link"}:
            raise ValueError(f"{path!r} is not from save_model: use fastmargin.load.")
        model = format_1.upgraded(format_1.from_native(native, saved.pop("_link")))
        # XGBoost's files keep the objective's parameters and the kind of trees, and no others.
        given = model.parameters.get(PARAMETERS, {})
        kept = {name: given[name] for name in _KEPT if name in given}
        model = replace(model, parameters={**model.parameters, PARAMETERS: kept})
        self._started_afresh = False
        self.__setstate__(saved | {"_latest": model, "_session": None, "_n_jobs": native.n_jobs})
