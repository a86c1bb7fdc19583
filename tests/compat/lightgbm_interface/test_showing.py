"""Messages and pictures."""

import logging

import pytest
from sklearn.exceptions import NotFittedError

import fastmargin.compat.lightgbm as lgb
from fastmargin.compat.lightgbm import _log


def test_a_registered_logger_gets_everything(X, y, params, monkeypatch, caplog, capsys):
    monkeypatch.setattr(_log, "_registered", {})
    with pytest.raises(TypeError, match="shout"):
        lgb.register_logger(logging.getLogger("boosting"), warning_method_name="shout")
    lgb.register_logger(logging.getLogger("boosting"), "error")
    callbacks = [lgb.log_evaluation(), lgb.early_stopping(5)]
    lgb.train(
        params | {"colour": 1}, lgb.Dataset(X, y), 2, [lgb.Dataset(X, y)], callbacks=callbacks
    )
    assert [record.levelname for record in caplog.records] == ["WARNING"] + ["ERROR"] * 4
    assert not capsys.readouterr().out


def test_a_tree_shows_its_names_as_text_and_a_rows_path(X, y, params):
    pytest.importorskip("graphviz")
    rows = lgb.Dataset(X, y, feature_name=["<b>", "b", "c", "d"], categorical_feature=[1])
    booster = lgb.train(params | {"monotone_constraints": [1, 0, 0, 0]}, rows, 2)
    graph = lgb.create_tree_digraph(booster, 0, ["leaf_count"], example_case=X[:1])
    leaves = booster.predict(X, pred_leaf=True)[:, 0]
    (reached,) = (line for line in graph.body if "blue" in line and "leaf " in line)
    assert f"leaf {leaves[0]}: {booster.predict(X[:1], num_iteration=1)[0]:.3f}" in reached
    assert f"count: {(leaves == leaves[0]).sum()}" in reached
    assert all(text in graph.source for text in ('"<b> ≤ ', '"b = ', "increasing"))
    with pytest.raises(IndexError, match="tree_index"):
        lgb.create_tree_digraph(booster, 2)


def test_the_histogram_has_a_bar_for_each_bin(X, y, params):
    axes = pytest.importorskip("matplotlib.figure").Figure().subplots()
    model = lgb.LGBMRegressor(n_estimators=9, **params).fit(X, y)
    lgb.plot_split_value_histogram(model, 0, 3, axes)
    assert len(axes.patches) == 3
    assert sum(bar.get_height() for bar in axes.patches) == model.feature_importances_[0]


@pytest.mark.parametrize("name", ["classes_", "evals_result_", "objective_", "n_iter_"])
def test_an_attribute_before_the_fit(name):
    with pytest.raises(NotFittedError):
        getattr(lgb.LGBMClassifier(), name)
