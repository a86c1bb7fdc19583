"""Use fewer threads while other programs want the same cores.

Threads that meet at every split all wait for the one that has lost its CPU. The model does not
depend on their number, so it can change between any two rounds.
"""

import math

_STRIKES = 2  # one hiccup of the system is not contention
_FIRST_PAUSE, _LONGEST_PAUSE = 8, 64  # before all threads try again, in lengths of a failed try


class Backoff:
    def __init__(self) -> None:
        self._strikes, self._pause = 0, _FIRST_PAUSE
        self._calm_until, self._next_try = 0.0, math.inf

    def threads(self, size: int, active: int, cores: float | None, now: float) -> int:
        """How many to use, given the cores lately granted, if known, and the time spent in jobs."""
        if now >= self._next_try:
            self._next_try, self._calm_until = math.inf, now
            return size
        if cores is None:
            return active
        if cores > 0.95 * active - 0.3:
            self._strikes, self._calm_until = 0, now
            if active == size:
                self._pause = _FIRST_PAUSE
            return active
        self._strikes += 1
        if self._strikes < _STRIKES:
            return active
        self._next_try = now + self._pause * (now - self._calm_until)
        self._strikes, self._calm_until = 0, now
        self._pause = min(2 * self._pause, _LONGEST_PAUSE)
        return max(1, min(round(cores), active - 1))
