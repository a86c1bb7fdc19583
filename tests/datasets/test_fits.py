"""An estimator gets from a Dataset the model and the answers of the same rows in memory."""

import itertools
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from reference.fits import assert_same_model, awkward_frame, bits_of
from sklearn.base import clone
from sklearn.model_selection import GroupKFold, StratifiedKFold

import fastmargin as fm
from fastmargin import Dataset
from fastmargin._data import sampling
from fastmargin._estimators.tree_estimator import model_of

N_ROWS = 900
X, TARGETS = awkward_frame(N_ROWS)
TARGETS["query"] = [f"q{row * 7 % 60}" for row in range(N_ROWS)]
TARGETS["shown"], TARGETS["days"] = np.arange(N_ROWS) % 4, np.exp(TARGETS["value"] / 3)
X_VAL, VAL = awkward_frame(300, seed=1)
FEW = {"n_estimators": 3, "max_leaf_nodes": 8, "n_jobs": 1}
GRID = {"max_leaf_nodes": [4, 8]}


class Source:
    """Uneven and empty batches, each with only its own categories. It counts its passes."""

    def __init__(self, X=X, targets=TARGETS):
        self.frame, self.columns, self.passes = pd.concat([X, targets], axis=1), list(X), 0

    def __call__(self):
        self.passes += 1
        for start, stop in itertools.pairwise([0, 0, 1, 250, 250, 270, len(self.frame)]):
            batch = self.frame[start:stop]
            yield batch.assign(shade=batch["shade"].cat.remove_unused_categories())

    def dataset(self, target=None, **options):
        return Dataset.from_batches(self, target, columns=self.columns, **options)


def dataset(target=None, **options):
    return Source().dataset(target, **options)


def classifier(**parameters):
    return fm.FastMarginClassifier(**FEW | parameters)


def regressor(**parameters):
    return fm.FastMarginRegressor(**FEW | parameters)


def assert_same_trees(model, expected):
    assert model_of(model).schema == model_of(expected).schema
    assert bits_of(model_of(model)) == bits_of(model_of(expected))


@pytest.fixture(autouse=True)
def small_sample(monkeypatch):
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 300)


@pytest.mark.parametrize("weight", [None, "weight"])
@pytest.mark.parametrize(
    ("model", "target"),
    [
        (classifier(), "binary"),
        (classifier(class_weight="balanced", subsample=0.7), "many"),
        (classifier(class_weight={"rare": 0, "low": 3}), "many"),
        (classifier(early_stopping=True, n_estimators=6), "many"),
        (classifier(), ["binary", "flag"]),
        (classifier(loss="savage", metric=["auc", "error_rate", "log_loss"]), "binary"),
        (classifier(one_against_all=True, metric="auc", subsample={"low": 0.5}), "many"),
        (classifier(loss=lambda y, score: (score - 300 * y, np.ones(len(y)))), "binary"),
        (regressor(linear_leaves=True), "value"),
        (regressor(max_bins={"x": 5, "shade": 2}, min_samples_bin=20), "value"),
        (regressor(categorical_features=["id"]), "count"),
        (regressor(vector_leaves=True), ["value", "count"]),
    ],
)
def test_a_booster(model, target, weight):
    features = X.drop(columns="flag") if "flag" in target else X
    y = pd.concat([X, TARGETS], axis=1)[target]
    rows, weights = dataset(target, weight=weight), weight and TARGETS[weight]
    fitted, expected = clone(model).fit(rows), clone(model).fit(features, y, weights)
    assert_same_model(fitted, expected)
    assert_array_equal(fitted.predict(rows), expected.predict(features), strict=True)
    assert fitted.score(rows) == pytest.approx(expected.score(features, y, weights), rel=1e-12)
    assert_array_equal(rows.y, y)


def test_rows_in_memory_are_a_snapshot_of_the_targets():
    y, weight = TARGETS["count"].to_numpy(copy=True), TARGETS["weight"].to_numpy(copy=True)
    expected = regressor().fit(X, y, weight, offset=TARGETS["offset"])
    rows = Dataset(X, y, weight, offset=TARGETS["offset"])
    y[:], weight[:] = 0, 1
    assert_same_model(regressor().fit(rows), expected)
    assert (len(rows), rows.feature_names) == (N_ROWS, list(X))
    assert repr(rows) == "<Dataset of 900 rows and 8 features>"


def test_a_ranker():
    model = fm.FastMarginRanker(**FEW)
    rows = dataset("count", groups="query", positions="shown", weight="weight")
    given = X, TARGETS["count"], TARGETS["weight"]
    expected = clone(model).fit(*given, groups=TARGETS["query"], positions=TARGETS["shown"])
    assert_same_model(model.fit(rows), expected)
    assert_array_equal(model.position_bias_, expected.position_bias_)
    assert model.score(rows) == expected.score(*given, groups=TARGETS["query"])


@pytest.mark.parametrize("target", [["binary", "days"], {"time": "days", "event": "binary"}])
def test_censored_times(target):
    model, rows, y = fm.FastMarginSurvival(**FEW), dataset(target), TARGETS[["binary", "days"]]
    expected = clone(model).fit(X, y)
    assert_same_model(model.fit(rows), expected)
    assert model.score(rows) == expected.score(X, y)


@pytest.mark.filterwarnings("ignore:Every tree drew")
@pytest.mark.parametrize(
    ("model", "target"),
    [
        (fm.FastForestClassifier(n_estimators=3, oob_score=True), "many"),
        (fm.FastTreeRegressor(max_depth=4), "value"),
        (fm.HistogramBoostClassifier(n_estimators=3), "binary"),
    ],
)
def test_other_kinds_of_tree(model, target):
    rows, given = dataset(target, weight="weight"), (X, TARGETS[target], TARGETS["weight"])
    fitted, expected = clone(model).fit(rows), clone(model).fit(*given)
    assert_same_trees(fitted, expected)
    assert getattr(fitted, "oob_score_", 0) == getattr(expected, "oob_score_", 0)
    assert fitted.score(rows) == expected.score(*given)


@pytest.mark.parametrize(
    ("search", "target", "groups"),
    [
        (fm.FastMarginClassifierCV(classifier(), GRID, cv=2, refit=True), "many", None),
        (fm.FastMarginClassifierCV(classifier(), GRID, cv=StratifiedKFold(2)), "many", None),
        (fm.FastMarginClassifierCV(classifier(), GRID, cv=2, scoring="roc_auc"), "binary", None),
        (fm.FastMarginRegressorCV(regressor(), {"max_bins": [4, 9]}, cv=2), "value", "query"),
        (fm.FastMarginRankerCV(fm.FastMarginRanker(**FEW), cv=GroupKFold(2)), "count", "query"),
    ],
)
def test_a_search(search, target, groups):
    fitted = clone(search).fit(dataset(target, weight="weight", groups=groups))
    given = X, TARGETS[target], TARGETS["weight"]
    expected = clone(search).fit(*given, groups=groups and TARGETS[groups])
    assert (fitted.best_params_, fitted.best_score_) == (
        expected.best_params_,
        expected.best_score_,
    )
    assert_same_trees(fitted, expected)


@pytest.mark.parametrize(("names_the_training_set", "passes"), [(True, 1), (False, 3)])
def test_a_tuning_loop_bins_once(names_the_training_set, passes):
    training, validation, fields = Source(), Source(X_VAL, VAL), {"weight": "weight"}
    train = training.dataset("many", **fields)
    held = validation.dataset("many", **fields, reference=train if names_the_training_set else None)
    models = [classifier(learning_rate=rate, n_estimators=8) for rate in (0.1, 0.5, 0.9)]
    with ThreadPoolExecutor(2) as pool:
        fitted = list(pool.map(lambda model: clone(model).fit(train, X_val=held), models))
    assert (training.passes, validation.passes) == (2, passes)
    raw = {"X_val": X_VAL, "y_val": VAL["many"], "sample_weight_val": VAL["weight"]}
    expected = models[-1].fit(X, TARGETS["many"], TARGETS["weight"], **raw)
    assert_same_model(fitted[-1], expected)
    assert_same_model(clone(expected).fit(train, **raw), expected)
    assert_same_model(
        clone(expected).fit(X, TARGETS["many"], TARGETS["weight"], X_val=held), expected
    )


@pytest.mark.parametrize("parameters", [{}, {"boosting": "dart"}])
@pytest.mark.parametrize("n_earlier", [400, N_ROWS])
def test_a_warm_start(parameters, n_earlier):
    def begun():
        model = regressor(warm_start=True, **parameters)
        return model.fit(X[:n_earlier], TARGETS["value"][:n_earlier]).set_params(n_estimators=6)

    assert_same_model(begun().fit(dataset("value")), begun().fit(X, TARGETS["value"]))


def test_rows_without_targets_are_binned_once_for_any():
    source, offsets = Source(), {"offset": "offset"}
    rows, held = source.dataset(**offsets), Source(X_VAL, VAL).dataset(**offsets)
    raw = {"offset": TARGETS["offset"], "X_val": X_VAL, "offset_val": VAL["offset"]}
    counts = []
    for name in ("value", "count"):
        expected = regressor().fit(X, TARGETS[name], y_val=VAL[name], **raw)
        assert_same_model(
            regressor().fit(rows, TARGETS[name], X_val=held, y_val=VAL[name]), expected
        )
        counts.append(source.passes)
    assert counts[0] == counts[1]


def test_refitted_leaves():
    model = regressor().fit(X_VAL, VAL["value"])
    expected = model.refit_leaves(X, TARGETS["value"])
    assert_same_trees(model.refit_leaves(dataset("value")), expected)


def test_binning_may_be_set_on_either_side():
    options, source = {"max_bins": 5, "categorical_features": ["id"]}, Source()
    rows, expected = source.dataset("value", **options), regressor(**options)
    expected.fit(X, TARGETS["value"])
    for model in (regressor(), regressor(**options)):
        assert_same_model(model.fit(rows), expected)
    search = fm.FastMarginRegressorCV(regressor(), {"max_leaf_nodes": [8]}, cv=2, refit=True)
    assert search.fit(rows).best_estimator_.max_bins == 5
    assert source.passes == 2


def test_binning_is_never_ignored():
    rows = dataset("value", max_bins=5, min_samples_bin=3)
    with pytest.raises(ValueError, match="max_bins is 9 in the estimator, but 5 in the Dataset"):
        regressor(max_bins=9).fit(rows)
    with pytest.raises(ValueError, match="param_grid cannot vary max_bins"):
        fm.FastMarginRegressorCV(regressor(), {"max_bins": [9, 255]}).fit(rows)
    with pytest.raises(ValueError, match="min_samples_bin=3, which FastTreeRegressor lacks"):
        fm.FastTreeRegressor().fit(rows)
    with pytest.raises(ValueError, match="max_bins cannot differ from that of reference"):
        dataset("value", max_bins=6, reference=rows)
    with pytest.warns(UserWarning, match="has no effect on a validation set"):
        regressor().fit(X, TARGETS["value"], X_val=rows)


def test_no_field_is_ignored():
    rows = dataset("value", offset="offset", groups="query")
    with pytest.warns(UserWarning, match="groups of the Dataset have no effect") as caught:
        model = regressor().fit(rows, sample_weight=TARGETS["weight"])
    assert caught[0].filename == __file__
    expected = regressor().fit(X, TARGETS["value"], TARGETS["weight"], offset=TARGETS["offset"])
    assert_same_model(model, expected)
    with pytest.raises(ValueError, match="y is given twice"):
        model.fit(rows, TARGETS["count"])
    with pytest.raises(ValueError, match="has an offset, which this estimator cannot take"):
        fm.FastTreeRegressor().fit(dataset("value", offset="offset"))
    for method in (model.fit, model.score):
        with pytest.raises(ValueError, match=r"Dataset with(out)? targets"):
            method(dataset())


def test_every_answer_is_that_of_the_raw_rows():
    model = classifier().fit(X_VAL, VAL["many"], offset=VAL["offset"])
    rows, offset = dataset(offset="offset"), TARGETS["offset"]
    for method in (model.predict, model.predict_proba, model.decision_function):
        assert_array_equal(method(rows, n_iter=2), method(X, offset=offset, n_iter=2), strict=True)
    for method in (model.apply, model.contributions, model.interactions):
        assert_array_equal(method(rows), method(X), strict=True)
    assert_array_equal([*model.staged_predict(rows)], [*model.staged_predict(X, offset=offset)])


def test_an_imported_model_predicts():
    features = X[["x", "gaps", "shade"]]
    model = fm.from_lightgbm(regressor().fit(features, TARGETS["value"]).to_lightgbm())
    rows = Dataset.from_batches(Source(), columns=list(features))
    assert_array_equal(model.predict(rows), model.predict(features))


def test_a_pickle_keeps_the_bins():
    source, rows = pickle.loads(pickle.dumps((own := Source(), own.dataset("many"))))
    assert_same_model(classifier().fit(rows), classifier().fit(X, TARGETS["many"]))
    assert source.passes == 2
