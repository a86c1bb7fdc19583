"""shap's own explainers either refuse an estimator of ours, or are right about it."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
import shap
from numpy.testing import assert_allclose
from reference.mixed_data import plain_frame, rich_frame

import fastmargin as fm

X, SIGNAL = plain_frame()
NUMBERS = X[["size", "age"]].fillna(0)


@pytest.mark.parametrize(
    "model",
    [
        fm.FastMarginClassifier(n_estimators=3),
        fm.FastForestClassifier(n_estimators=3),
        fm.FastTreeRegressor(),
        fm.HistogramBoostClassifier(n_estimators=3),
        fm.KernelMarginClassifier(),
    ],
    ids=lambda model: type(model).__name__,
)
def test_shap_refuses_what_it_cannot_read(model):
    model.fit(NUMBERS, 1 * (SIGNAL > 0))
    with pytest.raises(ValueError, match="not yet supported"):
        shap.TreeExplainer(model)
    for background in (None, NUMBERS[:20]):
        with pytest.raises(TypeError, match="not callable"):
            shap.Explainer(model, background)


@pytest.mark.parametrize("cuts", [[0], [-1, 1]])
def test_shap_reads_the_linear_classifier(cuts):
    model = fm.LinearMarginClassifier().fit(NUMBERS, np.digitize(SIGNAL, cuts))
    explanation = shap.Explainer(model, NUMBERS[:20])(NUMBERS)
    total = explanation.values.sum(axis=1) + explanation.base_values
    assert_allclose(total, model.decision_function(NUMBERS))


def test_shap_explains_a_function_of_categories():
    """It hands over the rows without their dtypes, which must not change what they mean."""
    model = fm.FastMarginRegressor(n_estimators=5).fit(X, SIGNAL)
    explainer = shap.KernelExplainer(lambda rows: model.predict(rows), X[:10])
    values = explainer.shap_values(X[10:15], silent=True)
    assert_allclose(explainer.expected_value, model.predict(X[:10]).mean())
    assert_allclose(values.sum(axis=1) + explainer.expected_value, model.predict(X[10:15]))


@pytest.mark.filterwarnings("ignore")
def test_a_force_plot_ends_at_the_score_and_shows_labels():
    frame, signal = rich_frame()
    model = fm.FastMarginClassifier(n_estimators=10).fit(frame, np.digitize(signal, [-1, 1]))
    rows = frame[frame["city"] == "Lima"]
    explanation = model.explain(rows)[:, :, "2"]
    plot = shap.plots.force(explanation[0])
    assert_allclose(plot.data["outValue"], model.decision_function(rows)[0, 2])
    assert "Lima" in plot.html()
    assert "Lima" in shap.plots.force(explanation).html()
    plt.switch_backend("agg")
    assert shap.plots.force(explanation[0], matplotlib=True, show=False).axes[0].has_data()
    plt.close("all")
