import runpy
from pathlib import Path

import pytest
from reference.ranking import searches

pytest.importorskip("lightgbm")
EXAMPLE = Path(__file__).parents[2] / "examples" / "rank_beside_lightgbm.py"


@pytest.fixture
def main():
    return runpy.run_path(str(EXAMPLE))["main"]


def test_it_ranks_flights_as_well_as_lightgbm(main, monkeypatch):
    two_months = [part[:50_000] for part in main.__globals__["flights"]()]
    monkeypatch.setitem(main.__globals__, "flights", lambda: two_months)
    ndcg = main([])["NDCG@10"]
    assert ndcg["fastmargin"] > ndcg["LightGBM"] - 0.005 > ndcg["at random"] + 0.03


def test_it_reads_a_file_of_ratings(main, tmp_path):
    X, grades, users = searches(0)
    X.assign(userId=users, rating=grades + 0.5).to_csv(tmp_path / "ratings.csv", index=False)
    ndcg = main([str(tmp_path / "ratings.csv")])["NDCG@10"]
    assert min(ndcg["fastmargin"], ndcg["LightGBM"]) > 0.85 > ndcg["at random"]
