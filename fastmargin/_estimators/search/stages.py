"""The order in which a search's candidates run."""

import math

from fastmargin._estimators.search.candidates import USUAL_MARGIN, Lineup, Params
from fastmargin._estimators.search.folded_data import FoldedData
from fastmargin._kernels.runtime.threads import thread_count
from fastmargin._training.progress_bar import ProgressBar
from fastmargin._training.selection import Candidate, Race, RaceRules, Trial, Workers


def run_stages(
    folded: FoldedData, lineup: Lineup, rules: RaceRules, verbose: bool | int
) -> tuple[Race, list[Params]]:
    """Race the first candidates, other margins for their winner, and draws until the deadline.

    Returns the parameters of each of the race's trials too.
    """
    entered: dict[int, tuple[Candidate, Params]] = {}

    def prepared(params: Params) -> Candidate:
        candidate = folded.candidate(params)
        entered[id(candidate)] = candidate, params
        return candidate

    def params_of(trial: Trial) -> Params:
        return entered[id(trial.candidate)][1]

    # A margin is chosen from all folds, which ordered ones must not be.
    margins = [] if rules.is_ordered else lineup.margins
    usual, has_deadline = USUAL_MARGIN if lineup.margins else {}, rules.deadline < math.inf
    first = [prepared(each | usual) for each in lineup.first]
    n_fits = None if has_deadline else (len(first) + len(margins)) * len(first[0].folds)
    with (
        Workers(thread_count(folded.base.n_jobs), first[0].work_of_a_round) as workers,
        ProgressBar(verbose, n_fits, "fit") as bar,
    ):
        race = Race(workers, rules, bar.update)
        race.enter(first)
        race.challenge([prepared(params_of(race.winner) | each) for each in margins])
        if has_deadline:
            margin = {name: params_of(race.winner)[name] for name in usual}
            race.enter(prepared(each | margin) for each in lineup.draws)
    return race, list(map(params_of, race.trials))
