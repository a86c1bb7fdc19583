import numpy as np
import pytest
from matplotlib.figure import Figure
from reference.mixed_data import plain_frame

from fastmargin import FastMarginRegressor
from fastmargin.plotting import plot_importances, plot_learning_curve

X, Y = plain_frame()
X = X.rename(columns={"size": r"$\size$"})


@pytest.fixture(scope="module")
def model():
    options = {"learning_rate": 0.8, "n_iter_no_change": 3, "n_jobs": 1}
    model = FastMarginRegressor(**options, metric=["rmse", "mae"])
    return model.fit(X[:300], Y[:300], X_val=X[300:], y_val=Y[300:])


@pytest.fixture
def ax():
    return Figure().subplots()


def test_importances_are_sorted_bars_named_as_plain_text(model, ax):
    plot_importances(model, max_columns=3, ax=ax).figure.draw_without_rendering()
    assert [bar.get_width() for bar in ax.patches] == sorted(model.importances())[:0:-1]
    assert ax.get_yticklabels()[0].get_text() == r"\$\size\$"
    assert ax.yaxis_inverted()


def test_the_learning_curve_draws_the_history_and_the_kept_round(model, ax):
    *curves, kept = plot_learning_curve(model, "mae", ax=ax).lines
    assert {line.get_label(): list(line.get_ydata()) for line in curves} == {
        name: figures["mae"] for name, figures in model.history_.items()
    }
    np.testing.assert_array_equal(kept.get_xdata(), model.n_iter_)


def test_bad_requests_are_named(model, ax):
    with pytest.raises(ValueError, match=r"metric must be.*'rmse'"):
        plot_learning_curve(model, "auc", ax=ax)
    with pytest.raises(ValueError, match="no history_"):
        plot_learning_curve(FastMarginRegressor(n_estimators=1).fit(X, Y), ax=ax)
    with pytest.raises(ValueError, match="kind of importance"):
        plot_importances(model, "weight", ax=ax)
