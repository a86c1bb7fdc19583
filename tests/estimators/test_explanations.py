import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import shap
from numpy.testing import assert_allclose, assert_array_equal
from reference.exported import in_lightgbm, in_onnxruntime
from reference.mixed_data import plain_frame, rich_frame
from scipy.special import logit, softmax
from sklearn.exceptions import NotFittedError

import fastmargin
from fastmargin import FastMarginClassifier, FastMarginRegressor
from fastmargin.losses import Logistic

X, SIGNAL = rich_frame()
X = X.rename(columns={"age": r"$\age$"})
LABELS = np.array(["low", "mid", "high"])[np.digitize(SIGNAL, [-1, 1])]
SMALL = {"n_estimators": 5, "n_jobs": 1}


@pytest.fixture(scope="module")
def regressor():
    return FastMarginRegressor(**SMALL).fit(X, SIGNAL)


@pytest.mark.parametrize(
    ("model", "y", "scores"),
    [
        (FastMarginRegressor(**SMALL), SIGNAL, "predict"),
        (FastMarginClassifier(**SMALL, margin_width=2.0), SIGNAL > 0, "decision_function"),
        (FastMarginClassifier(**SMALL), LABELS, "decision_function"),
        (fastmargin.FastForestClassifier(**SMALL), LABELS, "predict_proba"),
        (fastmargin.HistogramBoostClassifier(**SMALL), LABELS, "decision_function"),
    ],
)
def test_contributions_sum_to_the_raw_score(model, y, scores):
    expected = getattr(model.fit(X, y), scores)(X)
    contributions = model.contributions(X[X.columns[::-1]])
    assert contributions.shape == (*expected.shape, X.shape[1] + 1)
    assert_allclose(contributions.sum(axis=-1), expected, atol=1e-12)
    explanation = model.explain(X)
    assert explanation.shape == (*X.shape, *expected.shape[1:])
    assert_allclose(explanation.values.sum(axis=1) + explanation.base_values, expected, atol=1e-12)


@pytest.mark.parametrize(
    "model",
    [
        fastmargin.HistogramBoostClassifier(**SMALL),
        fastmargin.FastMarginClassifierCV(
            FastMarginClassifier(**SMALL), param_grid={"max_depth": [2]}, cv=2, refit=False
        ),
    ],
    ids=["histograms", "averaged folds"],
)
def test_other_boosters_are_explained_and_exported_alike(model):
    frame = plain_frame()[0]
    text = model.fit(frame, LABELS).to_lightgbm()
    contributions = model.contributions(frame).reshape(len(frame), -1)
    theirs = in_lightgbm(text, frame, pred_contrib=True)
    defined = ~np.isnan(theirs)  # LightGBM divides by the rows of a leaf, and a bin may have none
    assert defined.mean() > 0.7
    assert_allclose(theirs[defined], contributions[defined], atol=1e-12)
    assert_allclose(in_lightgbm(text, frame), model.predict_proba(frame))
    probabilities = in_onnxruntime(model.to_onnx(), frame)["probabilities"]
    assert_allclose(probabilities, model.predict_proba(frame))


def test_an_explanation_shows_the_users_values(regressor):
    explanation = regressor.explain(X)
    shown = pd.DataFrame(explanation.display_data, columns=X.columns)
    assert shown["city"].tolist() == [
        "missing" if pd.isna(city) else city.replace("$", r"\$") for city in X["city"]
    ]
    assert_array_equal(pd.to_datetime(shown["day"]), X["day"])
    assert not np.isnan(explanation[:, "city"].data).any()
    assert_array_equal(explanation[:, "size"].data, X["size"])
    assert_allclose(explanation[:, "serial"].data, X["serial"])


def test_classes_are_found_by_name():
    explanation = FastMarginClassifier(**SMALL).fit(X, LABELS).explain(X)
    assert_array_equal(explanation[:, :, "low"].values, explanation.values[:, :, 1])


def test_sparse_rows_are_explained_as_dense_ones():
    sparse = scipy.sparse.random(len(X), 3, density=0.5, format="csr", random_state=0)
    model = FastMarginRegressor(**SMALL).fit(sparse, SIGNAL)
    assert_array_equal(model.explain(sparse).values, model.explain(sparse.toarray()).values)
    assert_array_equal(model.explain(sparse).data, sparse.toarray())


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "draw",
    [
        lambda e: shap.plots.bar(e, show=False),
        lambda e: shap.plots.beeswarm(e, show=False),
        lambda e: shap.plots.waterfall(e[0], show=False),
        lambda e: shap.plots.scatter(e[:, "size"], color=e[:, "shop"], show=False),
        lambda e: shap.plots.scatter(e[:, "city"], show=False),
    ],
    ids=["bar", "beeswarm", "waterfall", "scatter", "categories"],
)
def test_shap_draws_an_explanation(regressor, draw):
    plt.switch_backend("agg")
    draw(regressor.explain(X[:60]))
    plt.gcf().canvas.draw()
    assert plt.gcf().axes[0].has_data()
    plt.close("all")


def test_the_table_of_trees_speaks_of_the_users_columns(regressor):
    table = pd.DataFrame(regressor.tree_table())
    splits = dict(list(table.groupby("feature")))
    assert set(splits["city"]["categories"].sum()) <= set(X["city"].cat.categories)
    assert pd.to_datetime(splits["day"]["threshold"], unit="s").dt.year.eq(2024).all()
    assert_allclose(splits["serial"]["threshold"], 2.0**62)
    assert table.query("left < 0").groupby("tree")["count"].sum().eq(len(X)).all()


@pytest.mark.parametrize(
    "method", ["contributions", "interactions", "explain", "tree_table", "to_lightgbm", "to_onnx"]
)
def test_an_unfitted_model_says_so(method):
    with pytest.raises(NotFittedError):
        getattr(FastMarginRegressor(), method)(*[X] * (method.endswith(("tions", "explain"))))


@pytest.mark.parametrize("loss", [Logistic(8.0), "savage", "boosting", "gaussian"])
def test_explanations_in_log_odds_sum_to_the_log_odds(loss):
    model = FastMarginClassifier(loss=loss, **SMALL).fit(X, SIGNAL > 0)
    values = model.contributions(X, log_odds=True)
    assert_allclose(values.sum(axis=1), logit(model.predict_proba(X)[:, 1]), atol=1e-6)
    assert np.ptp(values[:, -1]) == 0
    assert_array_equal(np.sign(values[:, :-1]), np.sign(model.contributions(X)[:, :-1]))
    assert_allclose(model.contributions(X, sparse=True, log_odds=True).toarray(), values, atol=1e-9)
    assert_allclose(model.interactions(X, log_odds=True).sum(axis=2), values, atol=1e-9)
    assert_array_equal(model.explain(X, log_odds=True).values, values[:, :-1])


def test_log_odds_of_many_classes_are_logits():
    model = FastMarginClassifier(margin_width=8, **SMALL).fit(X, LABELS)
    logits = model.contributions(X, log_odds=True).sum(axis=2)
    assert_allclose(softmax(logits, axis=1), model.predict_proba(X))


def test_log_odds_need_probabilities(regressor):
    for model in (regressor, FastMarginClassifier(loss="hinge", **SMALL).fit(X, LABELS)):
        with pytest.raises(ValueError, match="log_odds needs"):
            model.contributions(X, log_odds=True)
