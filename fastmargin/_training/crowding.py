"""Use fewer threads while other programs want the same cores.

Threads that meet at every split all wait for the one that has lost its CPU. The model does not
depend on their number, so it can change between any two rounds.
"""

import math
import time

from fastmargin._kernels.runtime.team import Team

_STRIKES = 2  # one hiccup of the system is no crowd
_FIRST_PAUSE, _LONGEST_PAUSE = 8, 64  # before all threads try again, in lengths of a failed try


class Crowding:
    def __init__(self, team: Team) -> None:
        self._team = team
        self._strikes = 0
        self._pause = _FIRST_PAUSE
        self._calm_until = time.monotonic()
        self._next_try = math.inf

    def resize_team(self) -> None:
        """Call this between rounds."""
        team, now = self._team, time.monotonic()
        if now >= self._next_try:
            team.active, self._next_try, self._calm_until = team.size, math.inf, now
            return
        cores = team.cores_granted()
        if cores is None:
            return
        if cores > 0.95 * team.active - 0.3:
            self._strikes, self._calm_until = 0, now
            if team.active == team.size:
                self._pause = _FIRST_PAUSE
            return
        self._strikes += 1
        if self._strikes < _STRIKES:
            return
        team.active = max(1, min(round(cores), team.active - 1))
        self._next_try = now + self._pause * (now - self._calm_until)
        self._strikes, self._calm_until = 0, now
        self._pause = min(2 * self._pause, _LONGEST_PAUSE)
