import runpy
from pathlib import Path

from matplotlib.image import imread
from threadpoolctl import threadpool_limits

EXAMPLE = Path(__file__).parents[1] / "examples" / "compare_classifiers.py"


def test_the_example_draws_and_every_classifier_learns(tmp_path):
    picture = tmp_path / "boundaries.png"
    with threadpool_limits(1):
        table = runpy.run_path(str(EXAMPLE))["main"](["--picture", str(picture)])
    assert len(table) == 16
    assert (table["breast cancer"] < 10).all()  # always guessing the larger class errs on 37%
    assert imread(picture).std() > 0.05
