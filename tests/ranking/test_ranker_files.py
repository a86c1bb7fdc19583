"""A ranker is explained, saved and exchanged like any other model."""

import pickle

import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference.ranking import searches

from fastmargin import FastMarginRanker, from_lightgbm, from_xgboost, load
from fastmargin.losses import Boosting

X, GRADES, GROUPS = searches(0)
CLICKS = 1 * (GRADES > 1)


@pytest.fixture(
    scope="module",
    params=[
        {"loss": Boosting(0.5), "gains": [0, 3]},
        {"objective": "map"},
        {"objective": "pairs", "boosting": "dart"},
        {"objective": "xe_ndcg"},
    ],
    ids=str,
)
def ranker(request):
    return FastMarginRanker(n_estimators=10, **request.param).fit(X, CLICKS, groups=GROUPS)


def test_contributions_and_stages_end_at_the_scores(ranker):
    assert_allclose(ranker.contributions(X).sum(axis=1), ranker.predict(X), atol=1e-9)
    assert_allclose(list(ranker.staged_predict(X))[-1], ranker.predict(X))


def test_files_and_pickles(ranker, tmp_path):
    ranker.save(tmp_path / "model")
    for copy in load(tmp_path / "model"), pickle.loads(pickle.dumps(ranker)):
        assert_array_equal(copy.predict(X), ranker.predict(X))
        assert_array_equal(copy.fit(X, CLICKS, groups=GROUPS).predict(X), ranker.predict(X))


def test_lightgbm_reads_it(ranker):
    text = ranker.to_lightgbm()
    for model in pytest.importorskip("lightgbm").Booster(model_str=text), from_lightgbm(text):
        assert_allclose(model.predict(X), ranker.predict(X), atol=1e-12)


def test_xgboost_reads_it(ranker):
    content = ranker.to_xgboost()
    booster = pytest.importorskip("xgboost").Booster(model_file=content)
    assert_allclose(booster.inplace_predict(X), ranker.predict(X), atol=1e-5)
    assert_allclose(from_xgboost(content).predict(X), ranker.predict(X), atol=1e-5)


@pytest.mark.parametrize("objective", ["lambdarank", "rank_xendcg"])
def test_it_reads_lightgbm(objective):
    peer = pytest.importorskip("lightgbm").LGBMRanker(
        objective=objective, n_estimators=5, n_jobs=1, verbose=-1
    )
    peer.fit(X, GRADES, group=[700, len(X) - 700])
    assert_allclose(from_lightgbm(peer).predict(X), peer.predict(X), atol=1e-12)


@pytest.mark.parametrize("objective", ["rank:ndcg", "rank:map", "rank:pairwise"])
def test_it_reads_xgboost(objective):
    peer = pytest.importorskip("xgboost").XGBRanker(
        objective=objective, n_estimators=5, n_jobs=1, enable_categorical=True
    )
    peer.fit(X, CLICKS, qid=sorted(GROUPS))
    assert_allclose(from_xgboost(peer).predict(X), peer.predict(X), atol=1e-5)
