"""What we keep beside a Booster, and those of its methods that need no trees."""

import threading
import warnings
import weakref
from collections.abc import Callable, Mapping
from typing import Any

from xgboost import Booster, DMatrix

from fastmargin.accel._patches import Patches
from fastmargin.accel._xgboost.configuration import KEPT, OUR_OWN
from fastmargin.accel._xgboost.forests import Forest, load_forest
from fastmargin.accel._xgboost.handles import BareBooster, handle_property
from fastmargin.accel._xgboost.matrices import MATRICES, Matrix
from fastmargin.accel._xgboost.prediction import Predictor
from fastmargin.accel._xgboost.training import Training
from fastmargin.compat.xgboost._booster.tuning import _KEEP_THE_SESSION
from fastmargin.compat.xgboost._parameters import MAIN_NAMES, read_settings

_WITHOUT_TREES = "attr attributes set_attr num_features _get_feature_info _validate_features"
_OF_LATER_ROUNDS = _KEEP_THE_SESSION - {"device", "gpu_id"}
STAND_INS: weakref.WeakKeyDictionary[Any, "StandIn"] = weakref.WeakKeyDictionary()


class StandIn:
    """The real booster gets our trees only when something asks for its handle."""

    def __init__(self, owner: Any) -> None:
        self.bare, self.lock = BareBooster(owner), threading.RLock()
        self.training: Training | None = None
        self.predictor: Predictor | None = None
        self.is_behind = False  # whether the real booster lacks some of our trees
        self.has_new_parameters = False
        self.has_our_trees = False
        self.caller = ""  # the function that is training it
        self.n_recorded = 0  # rounds, in the ledger
        self.reason = ""  # why XGBoost is training it
        self.watched: list[weakref.ref] = []  # the matrices that it is likely to be evaluated on
        self.named: weakref.WeakKeyDictionary[Matrix, int] = weakref.WeakKeyDictionary()
        self.sums: weakref.WeakKeyDictionary[Matrix, Any] = weakref.WeakKeyDictionary()
        self._forest: Forest | None = None

    @property
    def forest(self) -> Forest | None:
        """The model, if its latest round was ours."""
        if self._forest is None and self.is_behind and self.training is not None:
            self._forest = self.training.forest()
        return self._forest

    def count_round(self) -> None:
        self._forest, self.predictor, self.is_behind, self.has_our_trees = None, None, True, True

    def share_trees(self, other: "StandIn") -> None:
        self._forest, self.is_behind = other.forest, other.is_behind

    def hand_over(self) -> None:
        with self.lock:
            if self.is_behind and self.forest is not None:
                load_forest(self.bare, self.forest)
                self.is_behind = False

    def stop_training(self) -> None:
        """Let go of the data."""
        self._forest, self.training = self.forest, None
        self.sums.clear()

    def forget_model(self) -> None:
        """For the real booster to change it."""
        with self.lock:
            self.hand_over()
            self.stop_training()
            self._forest = self.predictor = None
            self.named.clear()


def stand_in_of(owner: Any) -> StandIn:
    return STAND_INS.get(owner) or STAND_INS.setdefault(owner, StandIn(owner))


def patch(patches: Patches) -> None:
    patches.set(Booster, "handle", handle_property(_hand_over, _forget))
    methods: dict[str, Callable] = dict.fromkeys(_WITHOUT_TREES.split(), _on_bare)
    methods |= {"__init__": _construct, "__del__": _free, "reset": _reset, "set_param": _set_param}
    methods |= {"num_boosted_rounds": _n_rounds, "_set_feature_info": _rename}
    methods |= {"load_model": _load, "load_config": _load, "__setstate__": _unpickle}
    for name in methods.keys() & vars(Booster):
        patches.wrap(Booster, name, methods[name])


def hand_back() -> None:
    for stand_in in list(STAND_INS.values()):
        try:
            stand_in.hand_over()
        except (FloatingPointError, ValueError) as error:
            warnings.warn(f"A booster has lost its latest trees. {error}", stacklevel=2)
    STAND_INS.clear()


def _construct(
    original: Callable, owner: Any, params: Any = None, cache: Any = None, model_file: Any = None
) -> None:
    """Before 3.0, `train` ends with a copy, which is no reason to hand the trees over."""
    cache = [] if cache is None else list(cache)
    known = [MATRICES.get(each) if isinstance(each, DMatrix) else None for each in cache]
    shapes = [matrix.bare if matrix else each for matrix, each in zip(known, cache, strict=True)]
    source = STAND_INS.get(model_file) if isinstance(model_file, Booster) and not params else None
    if source is not None and source.is_behind:
        with source.lock:
            original(owner, params, shapes, source.bare)
            vars(owner).update(vars(model_file), handle=vars(owner)["handle"])
            stand_in_of(owner).share_trees(source)
    else:
        original(owner, params, shapes, model_file)
    if cache[1:]:
        stand_in_of(owner).watched = list(map(weakref.ref, cache[1:]))


def _on_bare(original: Callable, owner: Any, *args: Any, **kwargs: Any) -> Any:
    if (stand_in := STAND_INS.get(owner)) is None:
        return original(owner, *args, **kwargs)
    with stand_in.lock:
        return original(stand_in.bare, *args, **kwargs)


def _rename(original: Callable, owner: Any, *args: Any, **kwargs: Any) -> None:
    if (stand_in := STAND_INS.get(owner)) is not None:
        stand_in.named.clear()
    _on_bare(original, owner, *args, **kwargs)


def _set_param(original: Callable, owner: Any, params: Any, value: Any = None) -> None:
    if isinstance(params, str):
        params = {params: value}
    given = list(params.items() if isinstance(params, Mapping) else params)
    if own := {name: each for name, each in given if name in OUR_OWN and each is not None}:
        read_settings(own)
        vars(owner)[KEPT] = vars(owner).get(KEPT, {}) | own
    if (stand_in := STAND_INS.get(owner)) is not None:
        if not _OF_LATER_ROUNDS.issuperset(MAIN_NAMES.get(name, name) for name, _ in given):
            stand_in.forget_model()
        stand_in.has_new_parameters = True
    if stand_in is None or not stand_in.reason:  # or else XGBoost says that it has no use for them
        given = [(name, each) for name, each in given if name not in OUR_OWN]
    _on_bare(original, owner, given)


def _load(original: Callable, owner: Any, *args: Any, **kwargs: Any) -> None:
    if (stand_in := STAND_INS.get(owner)) is not None:
        stand_in.forget_model()  # with our trees handed over, in case the loading fails
        stand_in.reason = ""
    original(owner, *args, **kwargs)


def _unpickle(original: Callable, owner: Any, state: dict[str, Any]) -> None:
    _forget(owner)
    original(owner, state)


def _reset(original: Callable, owner: Any) -> Any:
    if (stand_in := STAND_INS.get(owner)) is None:
        return original(owner)
    stand_in.stop_training()
    stand_in.caller = stand_in.reason = ""
    return owner if stand_in.is_behind else original(owner)


def _n_rounds(original: Callable, owner: Any) -> int:
    if (stand_in := STAND_INS.get(owner)) is not None and stand_in.is_behind:
        if stand_in.training is not None:
            return stand_in.training.ours.num_boosted_rounds()
        if stand_in.forest is not None:
            return stand_in.forest.model.n_rounds
    return original(owner)


def _hand_over(owner: Any) -> None:
    if (stand_in := STAND_INS.get(owner)) is not None and stand_in.is_behind:
        stand_in.hand_over()


def _forget(owner: Any) -> None:
    STAND_INS.pop(owner, None)


def _free(original: Callable, owner: Any, forget: Callable = STAND_INS.pop) -> None:
    """As Python exits, this may run after the module's names are gone."""
    forget(owner, None)
    original(owner)
