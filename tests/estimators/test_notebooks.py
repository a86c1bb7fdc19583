import re
import sys

import pytest
import sklearn
from reference.mixed_data import plain_frame

import fastmargin
from fastmargin import FastForestRegressor, FastMarginClassifier, FastMarginRegressorCV
from fastmargin._training import progress_bar

X, SIGNAL = plain_frame()


def summary_of(model):
    page = model._repr_mimebundle_()["text/html"]
    summary = page.partition('"fastmargin-summary">')[2]
    assert model._repr_html_().endswith(summary)
    return summary


def test_a_fitted_model_shows_its_size_scores_and_columns():
    model = FastMarginClassifier(n_estimators=7, max_leaf_nodes=3, margin_width=2)
    assert summary_of(model) == ""
    model.fit(X, SIGNAL > 0, X_val=X, y_val=SIGNAL > 0)
    text, shares = re.sub("<.*?>", " ", summary_of(model)), model.feature_importances_
    assert "7 with 21 leaves in all, in 7 rounds" in text and "logistic of width 2" in text
    assert f"{model.history_['validation']['logistic_loss'][-1]:.5g}" in text
    assert re.search(rf"gain\s+{X.columns[shares.argmax()]}\s+{shares.max():.1%}", text)
    with sklearn.config_context(display="text"):
        assert model._repr_mimebundle_().keys() == {"text/plain"}


def test_users_text_stays_text():
    markup = "<img src=x onerror=alert(1)>"
    labels = [markup if each > 0 else "no" for each in SIGNAL]
    summary = summary_of(FastMarginClassifier().fit(X.rename(columns={"size": markup}), labels))
    assert "<img" not in summary and summary.count("&lt;img") == 2


def test_every_stored_kind_of_model_has_a_summary(request):
    for path in (request.path.parents[1] / "saving").glob("format_*/*.fastmargin"):
        assert "Trees" in summary_of(fastmargin.load(path)), path


@pytest.mark.parametrize(
    ("model", "unit"),
    [
        (FastMarginClassifier(), "round"),
        (FastMarginRegressorCV(), "fit"),
        (FastForestRegressor(), "tree"),
    ],
)
def test_only_long_work_in_a_notebook_shows_a_bar_unasked(model, unit, monkeypatch, capsys):
    def shown(quiet_seconds):
        monkeypatch.setattr(progress_bar, "_QUIET_SECONDS", quiet_seconds)
        model.fit(X, SIGNAL > 0)
        return capsys.readouterr().err

    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    assert shown(-1) == ""
    monkeypatch.setitem(sys.modules, "ipykernel", sys)
    assert shown(1e9) == ""
    assert unit in shown(-1)
