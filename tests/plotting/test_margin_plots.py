import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.datasets import load_wine

from fastmargin import FastMarginClassifier, FastMarginClassifierCV, HistogramBoostClassifier
from fastmargin.plotting import plot_margin_distribution, plot_shape_function, plot_validation_curve


@pytest.fixture
def ax():
    """Drawn at the end, which is when matplotlib would trip over a user's dollar signs."""
    figure = Figure()
    yield figure.subplots()
    figure.draw_without_rendering()


@pytest.fixture(scope="module")
def prices():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"$x^$": rng.normal(size=300), "band": rng.choice(["$_$", "b", None], 300)})
    signal = X["$x^$"] + X["band"].isna() + rng.normal(size=300)
    return X, np.where(signal > 0, "_$high^$", "$low")


def test_the_validation_curve_shows_each_width(prices, ax):
    model = HistogramBoostClassifier(margin_width="cv").fit(*prices)
    curve = plot_validation_curve(model, ax=ax).containers[0].lines[0]
    np.testing.assert_allclose(curve.get_xydata()[::-1, 1], model.cv_results_["mean_test_score"])
    (star,) = (line for line in ax.lines if line.get_marker() == "*")
    assert star.get_xdata() == [model.margin_width_]


def test_dropped_candidates_are_drawn_hollow(prices, ax):
    grid = {"margin_width": [0.2, 1, 50], "loss": ["logistic", "boosting"]}
    model = FastMarginClassifierCV(FastMarginClassifier(step="gradient"), grid).fit(*prices)
    plot_validation_curve(model, ax=ax)
    hollow = np.concatenate([line.get_ydata() for line in ax.lines if line.get_mfc() == "white"])
    assert len(hollow) == model.cv_results_["dropped"].sum() > 0
    assert (hollow < model.best_score_).all()
    assert [text.get_text() for text in ax.get_legend().texts] == ["loss=logistic", "loss=boosting"]


def test_a_model_without_a_search_has_no_curve(prices):
    with pytest.raises(ValueError, match="did not search"):
        plot_validation_curve(HistogramBoostClassifier().fit(*prices))


@pytest.mark.parametrize("many", [False, True])
def test_the_share_of_negative_margins_is_the_error_rate(prices, many, ax):
    X, y = load_wine(return_X_y=True) if many else prices
    model = HistogramBoostClassifier(n_estimators=1).fit(X, y)
    margins, shares = plot_margin_distribution(model, X, y, label="_$^$", ax=ax).lines[0].get_data()
    assert shares[margins < 0].max() == pytest.approx(1 - model.score(X, y))


def test_shape_functions_are_steps_or_bars(prices, ax):
    model = HistogramBoostClassifier().fit(*prices)
    (stairs,) = plot_shape_function(model, "$x^$", ax=ax).patches
    np.testing.assert_array_equal(stairs.get_data().values, model.shape_function(0).scores)
    np.testing.assert_array_equal(stairs.get_data().edges[1:-1], model.shape_function(0).edges[:-1])
    bars = plot_shape_function(model, "band", ax=ax.figure.add_subplot())
    assert [bar.get_height() for bar in bars.patches] == list(model.shape_function(1).scores)
    assert bars.lines[0].get_ydata()[0] == model.shape_function(1).missing > 0


def test_each_class_has_a_shape_function(ax):
    model = HistogramBoostClassifier().fit(*load_wine(return_X_y=True))
    assert len(plot_shape_function(model, 6, ax=ax).patches) == 3
    with pytest.raises(TypeError, match="additive"):
        plot_shape_function(FastMarginClassifier(), 0)
