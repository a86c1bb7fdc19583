"""LightGBM has a seed for each kind of draw. We fold them into one."""

from collections.abc import Iterable, Mapping
from typing import Any

from fastmargin._model.exchange.lightgbm.parameters import DEFAULTS
from fastmargin.compat._shared.options import unsigned_seed

# In the order in which LightGBM draws them from `seed`.
SEEDS = (
    *("data_random_seed", "bagging_seed", "drop_seed"),
    *("feature_fraction_seed", "objective_seed", "extra_seed"),
)


def short_numbers(seed: int) -> Iterable[int]:
    """LightGBM's linear congruential sequence, 15 bits at a time."""
    state = int(seed)
    while True:
        state = (214_013 * state + 2_531_011) % 2**31
        yield state >> 16


def usual_seeds(seed: int | None) -> dict[str, int]:
    """What LightGBM takes for those that are not given."""
    if seed is None:
        return {name: DEFAULTS[name] for name in SEEDS}
    return {name: number % 32_767 for name, number in zip(SEEDS, short_numbers(seed), strict=False)}


def own_seed(settings: Mapping[str, Any], name: str) -> int:
    """Zero unless it was chosen. A saved model lists all the seeds, and must train alike again."""
    given, is_record = settings[name], all(settings[each] is not None for each in SEEDS)
    if given is None or given == usual_seeds(settings["seed"])[name]:
        return 0
    return 0 if is_record and not settings["seed"] and given == DEFAULTS[name] else int(given)


def random_state(settings: Mapping[str, Any]) -> int:
    """For the draws of rows and columns."""
    rows, columns = (own_seed(settings, f"{draw}_seed") for draw in ("bagging", "feature_fraction"))
    return unsigned_seed(int(settings["seed"]) + (rows << 21) + (columns << 42))
