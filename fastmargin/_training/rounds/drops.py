"""Which trees a round of DART leaves out, and the weights that they and the new trees then get."""

import numpy as np

from fastmargin._kernels.sampling.draws import stream, uniforms
from fastmargin._training.rounds.settings import RoundSettings

_DROP_STREAM = -3  # the trees' own streams count up from 0


def choose_drops(
    settings: RoundSettings, weights: np.ndarray, rate: float, seed: int, round_number: int
) -> np.ndarray:
    """The increasing indices of some of these weights, which are of rounds or of single trees."""
    seed = seed if settings.drop_seed is None else settings.drop_seed
    key, count = stream(seed, _DROP_STREAM, round_number), len(weights)
    numbers = uniforms(key, 2 + count)
    if not count or numbers[0] < settings.skip_drop:
        return np.empty(0, np.intp)
    running = weights.cumsum() if settings.drops_by_weight else np.arange(1.0, count + 1)
    if not (mean := float(running[-1]) / count) > 0:
        return np.empty(0, np.intp)
    chance = settings.drop_rate
    if settings.max_drop is not None:
        # LightGBM's cap, which by weight divides twice by the trees' mean shrinkage.
        crowd = count * (mean * rate * mean * rate if settings.drops_by_weight else 1)
        chance = settings.max_drop / crowd if chance * crowd > settings.max_drop else chance
    chances = weights * (chance / mean) if settings.drops_by_weight else chance
    dropped = (numbers[2:] < chances).nonzero()[0][: settings.max_drop]
    if settings.drops_at_least_one and not len(dropped):
        return running[:-1].searchsorted([numbers[1] * running[-1]], side="right")
    return dropped


def rescaling(settings: RoundSettings, n_dropped: int, rate: float) -> tuple[float, float]:
    """The factor for the dropped trees, and the weight of the new ones."""
    if settings.drop_scaling == "forest":
        return 1 / (1 + rate), 1 / (1 + rate)
    total = n_dropped + (1 if settings.drop_scaling == "mean" else rate)
    return n_dropped / total, 1 / total
