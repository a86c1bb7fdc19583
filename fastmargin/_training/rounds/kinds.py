"""From settings to a kind of round and a kind of tree."""

from fastmargin._training.linear_leaves import LinearTrees
from fastmargin._training.plain_trees import PlainTrees
from fastmargin._training.rounds.dart import DartRound
from fastmargin._training.rounds.forest import ForestRound
from fastmargin._training.rounds.plain import PlainRound
from fastmargin._training.rounds.settings import RoundSettings
from fastmargin._training.rounds.unsplit import UnsplitTrees
from fastmargin._training.settings import TreeSettings
from fastmargin._training.vector_leaves import VectorTrees


def make_round(settings: RoundSettings, unsplit: UnsplitTrees | None = None) -> PlainRound:
    """Each session needs its own."""
    kinds = {"plain": PlainRound, "dart": DartRound, "forest": ForestRound}
    return kinds[settings.boosting](unsplit, settings)


def kind_of_trees(settings: TreeSettings) -> type[PlainTrees]:
    if settings.linear_leaves:
        return LinearTrees
    if settings.vector_leaves:
        return VectorTrees
    return PlainTrees
