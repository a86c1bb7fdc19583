import runpy
from pathlib import Path

import pytest
from reference.ranking import searches

pytest.importorskip("lightgbm")
EXAMPLE = Path(__file__).parents[2] / "examples" / "rank_beside_lightgbm.py"


def ndcg_of(arguments):
    return runpy.run_path(str(EXAMPLE))["main"](arguments)["NDCG@10"]


def test_it_ranks_flights_as_well_as_lightgbm():
    ndcg = ndcg_of([])
    assert ndcg["fastmargin"] > ndcg["LightGBM"] - 0.003 > ndcg["at random"] + 0.03


def test_it_reads_a_file_of_ratings(tmp_path):
    X, grades, users = searches(0)
    X.assign(userId=users, rating=grades + 0.5).to_csv(tmp_path / "ratings.csv", index=False)
    ndcg = ndcg_of([str(tmp_path / "ratings.csv")])
    assert min(ndcg["fastmargin"], ndcg["LightGBM"]) > 0.85 > ndcg["at random"]
