"""From grown trees to Trees."""

import numpy as np

from fastmargin._data.binned import Bins
from fastmargin._kernels.boosting.grown import flatten
from fastmargin._model.trees import Trees


def to_trees(grown: list[bytearray], bins: Bins, n_outputs: int) -> Trees:
    """The trees of whole rounds, each round holding one for every output."""
    outputs = np.arange(len(grown), dtype=np.int32) % n_outputs
    return Trees(outputs=outputs, **flatten(grown, bins))
