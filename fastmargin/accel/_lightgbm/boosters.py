"""What stands behind the handle of a LightGBM Booster."""

import contextlib
import ctypes
import threading
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from lightgbm.basic import LightGBMError

from fastmargin._model.model import Model
from fastmargin.accel._lightgbm import library
from fastmargin.accel._lightgbm.datasets import StandInDataset, whole_of
from fastmargin.accel._lightgbm.library import Handle, array_at, call, create, plain, target
from fastmargin.accel._lightgbm.prediction import LEAVES, Predictor
from fastmargin.compat import lightgbm as drop_in
from fastmargin.compat._shared.options import refuse
from fastmargin.compat.lightgbm._names import OF_DATASETS

_PARAMETERS = b"\nparameters:\n"
_last_saved = threading.local()


class PeerBooster:
    """One that LightGBM's engine holds: loaded, or trained there for a `reason`."""

    def __init__(self, caller: str = "lightgbm.Booster.update", reason: str = "") -> None:
        self.caller, self.reason = caller, reason or "It began without the accelerator."
        self.predictor: Predictor | None = None
        self.real: Handle | None = None  # unless LightGBM's Python made it, and frees it
        self.datasets: list[Any] = []  # that it reads
        self.head_start: drop_in.Booster | None = None  # the rounds that ran on our engine

    def reading(self, handle: Handle) -> contextlib.AbstractContextManager[None]:
        """While it is given a data set. LightGBM takes earlier rounds as initial scores."""
        self.datasets.append(dataset := library.owner_of(handle) or handle)
        if self.head_start is None:
            return contextlib.nullcontext()
        if not isinstance(dataset, StandInDataset):
            raise LightGBMError(
                "fastmargin.accel cannot add this Dataset to a training that it has begun. Add it "
                "before the first round."
            )
        if dataset.values is not None:
            dataset.values.check_unchanged()
        rows = dataset.ours._own_rows()
        return dataset.starting_from(self.head_start.predict(rows, raw_score=True))


class StandInBooster:
    """The drop-in's booster, and a hollow one that holds any trees that it continues.

    The methods take the arguments of the C functions that they answer.
    """

    def __init__(self, train: Handle, parameters: Any, caller: str) -> None:
        self.caller, self._parameters, self._changes = caller, parameters, list[Any]()
        self._sets, dataset = [_kept(train)], _stand_in(train)
        params = _booster_parameters(parameters)
        if params.pop("device_type", "cpu").lower() != "cpu":
            refuse("a GPU, which device_type asks for")
        self.ours = drop_in.Booster(params, dataset.ours)
        with library.filtered_log():
            self.hollow = create("LGBM_BoosterCreate", dataset.hollow, parameters)
        self.n_earlier = 0
        self._n_metrics = library.integer("LGBM_BoosterGetEvalCounts", self.hollow)
        self.changed()

    def changed(self) -> None:
        self._texts: dict[tuple, bytes] = {}
        for name in ("whole", "predictor"):
            vars(self).pop(name, None)

    @property
    def exact_model(self) -> Model | None:
        """Ours, if its sums have the bits of those of its text."""
        model = self.ours._model
        is_rescaled = model.averaged or model.ensemble.trees.has_linear_leaves
        return None if self.n_earlier or is_rescaled else model

    @cached_property
    def predictor(self) -> Predictor:
        model = self.exact_model
        return Predictor(self.whole if model is None else self.hollow, model)

    @cached_property
    def whole(self) -> Handle:
        """The model so far, loaded into LightGBM."""
        whole = create("LGBM_BoosterLoadModelFromString", self.text(), ctypes.byref(ctypes.c_int()))
        call("LGBM_BoosterMerge", whole, self.hollow)
        return whole

    def text(self, start: int = 0, n_rounds: int = -1, importance: int = 0) -> bytes:
        """Our own rounds, with the parameters as this release of LightGBM records them."""
        own = self.ours.model_to_string(n_rounds, start, ("split", "gain")[importance]).encode()
        own = own.rpartition(_PARAMETERS if _PARAMETERS in own else b"\npandas_categorical:")[0]
        hollow = library.model_text(self.hollow, library.NO_ROUND)
        return (
            hollow[: hollow.index(b"\nfeature_infos=")]
            + own[own.index(b"\nfeature_infos=") :]
            + hollow[hollow.rindex(_PARAMETERS) :]
        )

    def count_rounds(self, result: Any) -> None:
        target(result).value = self.n_earlier + self.ours.current_iteration()

    def count_predictions(self, n_rows: Any, what: Any, start: Any, count: Any, out: Any) -> None:
        """Only the number of leaves depends on the trees."""
        booster = self.whole if plain(what) == LEAVES else self.hollow
        call("LGBM_BoosterCalcNumPredict", booster, n_rows, what, start, count, out)

    def save(self, start: Any, count: Any, importance: Any, room: Any, size: Any, out: Any) -> None:
        """LightGBM's Python asks twice for a text that its first buffer cannot hold."""
        request = plain(start), plain(count), plain(importance)
        if self.n_earlier:
            return call("LGBM_BoosterSaveModelToString", self.whole, *request, room, size, out)
        if request not in self._texts:
            self._texts = {request: self.text(*request)}
        text = self._texts[request]
        target(size).value = len(text) + 1
        if len(text) < plain(room):
            ctypes.memmove(out, text, len(text) + 1)
            if plain(start) <= 0 and (model := self.exact_model) is not None:
                stop = min(plain(count), model.n_rounds) if plain(count) > 0 else model.n_rounds
                _last_saved.entry = len(text), hash(text), model.rounds(0, stop)
        return None

    @staticmethod
    def model_saved_as(text: bytes) -> Model | None:
        """If this thread's latest text was that one, but for the categories that follow it."""
        size, digest, model = vars(_last_saved).pop("entry", (0, 0, None))
        return model if hash(text[:size]) == digest else None

    def merge(self, other: Handle) -> None:
        if self.ours.current_iteration():
            refuse("merging into a booster that has rounds of its own")
        call("LGBM_BoosterMerge", self.hollow, whole_of(other))
        self.n_earlier = library.integer("LGBM_BoosterGetCurrentIteration", self.hollow)

    def add_valid(self, handle: Handle) -> None:
        dataset = _stand_in(handle)
        self.ours.add_valid(dataset.ours, "")
        call("LGBM_BoosterAddValidData", self.hollow, dataset.hollow)
        self._sets.append(_kept(handle))

    def reset_training_data(self, handle: Handle) -> None:
        dataset, learner = _stand_in(handle), self.ours._in_training()
        if dataset.ours is not learner.train_set:
            learner.switch(learner.settings, dataset.ours)
        with library.filtered_log():
            call("LGBM_BoosterResetTrainingData", self.hollow, dataset.hollow)
        self._sets[0] = _kept(handle)

    def reset_parameters(self, parameters: Any) -> None:
        with library.filtered_log():
            call("LGBM_BoosterResetParameter", self.hollow, parameters)
        self.ours.reset_parameter(_booster_parameters(parameters))
        self._changes.append(parameters)

    def update(self, is_finished: Any, objective: Callable | None = None) -> None:
        target(is_finished).value = self.ours.update(_stand_in(self._sets[0]).ours, objective)

    def update_with(self, gradient: Any, hessian: Any, is_finished: Any) -> None:
        def derivatives(scores: np.ndarray, _: Any) -> list[np.ndarray]:
            flat = (array_at(each, scores.size) for each in (gradient, hessian))
            return [each.reshape(scores.shape, order="F") for each in flat]

        self.update(is_finished, derivatives)

    def roll_back(self) -> None:
        self.ours.rollback_one_iter()

    def set_leaf(self, tree: Any, leaf: Any, value: Any) -> None:
        self._own_trees_only().set_leaf_output(plain(tree), plain(leaf), plain(value))

    def shuffle(self, start: Any, stop: Any) -> None:
        self._own_trees_only().shuffle_models(plain(start), plain(stop))

    def evaluate(self, index: Any, n_results: Any, results: Any) -> None:
        figures = self.ours._in_training().evaluate(self._scored(index), "", None)
        if len(figures) != self._n_metrics:
            refuse("this list of metrics")
        target(n_results).value = len(figures)
        for k, each in enumerate(figures):
            results[k] = each.metric_value

    def scores(self, index: Any, n_results: Any, results: Any) -> None:
        def write(predictions: np.ndarray, _: Any) -> list:
            target(n_results).value = predictions.size
            array_at(results, predictions.size)[:] = predictions.ravel("F")
            return []

        session = self.ours._in_training().session
        start = None if session.n_rounds else session.base_scores
        self._scored(index).results("", [], [write], start)

    def handed_over(self, reason: str) -> PeerBooster:
        """A booster on LightGBM's engine that has come as far as this one."""
        peer = PeerBooster(self.caller, reason)
        if self.ours.current_iteration():
            if self.ours._in_training().settings["boosting"] in ("dart", "rf"):
                raise LightGBMError(
                    f"LightGBM cannot go on with DART or a forest that fastmargin began. {reason}"
                )
            peer.head_start = self.ours
        train, *others = self._sets
        with peer.reading(train):
            peer.real = create("LGBM_BoosterCreate", whole_of(train), self._parameters)
        for handle in others:
            with peer.reading(handle):
                call("LGBM_BoosterAddValidData", peer.real, whole_of(handle))
        for parameters in self._changes:
            call("LGBM_BoosterResetParameter", peer.real, parameters)
        call("LGBM_BoosterMerge", peer.real, self.whole if peer.head_start else self.hollow)
        return peer

    def _scored(self, index: Any) -> Any:
        learner, k = self.ours._in_training(), plain(index)
        _ = _stand_in(self._sets[k]).ours  # which takes any new fields
        return learner.valid[k - 1] if k else learner.training()

    def _own_trees_only(self) -> drop_in.Booster:
        if self.n_earlier:
            refuse("changing the trees of a continued model while it is trained")
        return self.ours


def _kept(handle: Handle) -> Handle:
    """Another handle for the same data set, which freeing the first leaves alone."""
    library.attach(other := Handle(), library.owner_of(handle), handle)
    return other


def _stand_in(handle: Handle) -> StandInDataset:
    if not isinstance(dataset := library.owner_of(handle), StandInDataset):
        raise ValueError(getattr(dataset, "reason", "LightGBM built this Dataset by itself."))
    return dataset


def _booster_parameters(text: Any) -> dict[str, Any]:
    """As in LightGBM, the data set alone says how it is binned."""
    return library.parameters_in(text, lambda name: name not in OF_DATASETS - {"linear_tree"})
