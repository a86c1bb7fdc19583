import numpy as np
import pytest

from fastmargin._data.targets import Targets
from fastmargin._kernels.runtime.team import Team
from fastmargin._objectives.pointwise import pointwise_objective
from fastmargin._objectives.targets import WeightedTargets


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("fair", 0.4),
        ("huber", 0.4),
        ("cross_entropy", np.log(0.4 / 0.6)),
    ],
)
def test_a_smooth_loss_starts_from_a_centre_of_each_target(name, start):
    targets = WeightedTargets(Targets(np.array([[0.1, 0.2, 0.9], [0.5, 0.5, 0.5]])), Team(1))
    starts = pointwise_objective(name, n_targets=2).base_scores(targets)
    assert starts == pytest.approx([start, 0 if name == "cross_entropy" else 0.5])


@pytest.mark.parametrize(
    ("name", "label"), [("squared_log", -1), ("cross_entropy", -0.1), ("cross_entropy", 1.1)]
)
def test_a_label_out_of_range_is_refused(name, label):
    targets = WeightedTargets(Targets(np.array([0.5, label])), Team(1))
    out = np.empty((1, 2, 2), np.float32)
    with pytest.raises(ValueError, match=f"{name} objective, each label must be"):
        pointwise_objective(name).derivatives(targets, np.zeros((1, 2)), out)
