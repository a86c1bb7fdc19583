"""Dumps, plots and the global configuration, beside XGBoost's."""

import io
import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import xgboost
from matplotlib.figure import Figure

import fastmargin.compat.xgboost as xgb

RNG = np.random.default_rng(3)
FRAME = pd.DataFrame(RNG.integers(5, size=(400, 2)), columns=["a", "b"])
Y = FRAME["a"] * FRAME["b"] + RNG.random(400)


@pytest.fixture(scope="module")
def boosters():
    return [m.train({"max_depth": 2}, m.DMatrix(FRAME, Y), 3) for m in (xgb, xgboost)]


def test_dumps_follow_the_types_and_a_feature_map(boosters, tmp_path):
    (fmap := tmp_path / "fmap").write_text("0\tleft\tint\n1\tright\tint\n")

    def script(booster):
        booster.dump_model(text := io.StringIO(), fmap)
        booster.dump_model(tmp_path / "dump", dump_format="json")
        roots = [tree["split_condition"] for tree in json.loads((tmp_path / "dump").read_text())]
        questions = re.findall(r"\[.*?\]", text.getvalue())
        histogram = booster.get_split_value_histogram("left", fmap, bins=2).to_dict()
        return roots, questions, histogram, booster.get_fscore(fmap), booster.feature_types

    assert script(boosters[0]) == script(boosters[1])
    fmap.write_text("0\tleft\tint\n")
    with pytest.raises(ValueError, match="each of 2 columns"):
        boosters[0].get_dump(fmap)


def test_yes_is_the_way_of_a_true_indicator():
    frame = pd.DataFrame({"flag": Y > 5})
    booster = xgb.train({"base_score": 0, "max_depth": 1}, xgb.DMatrix(frame, frame["flag"]), 1)
    root = json.loads(booster.get_dump(dump_format="json")[0])
    assert {leaf["nodeid"]: leaf["leaf"] > 0 for leaf in root["children"]}[root["yes"]]
    assert booster.get_dump()[0].startswith("0:[flag] yes=")
    booster.feature_types = ["float"]
    assert booster.get_dump()[0].startswith("0:[flag<")


def test_a_graph_has_xgboosts_questions_and_the_style_asked_for(boosters):
    style = {"leaf_node_params": {"shape": "box"}, "no_color": "#123456", "rankdir": "LR"}
    ours, theirs = (
        module.to_graphviz(booster, tree_idx=2, **style).source
        for module, booster in zip((xgb, xgboost), boosters, strict=True)
    )
    for pattern in (r"[ab]<\d", "box", "#123456", "LR"):
        assert sorted(re.findall(pattern, ours)) == sorted(re.findall(pattern, theirs)) != []
    with pytest.raises(ValueError, match="tree_idx"):
        xgb.to_graphviz(boosters[0], tree_idx=3)


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
def test_a_tree_is_drawn_whatever_its_names():
    model = xgb.XGBRegressor(n_estimators=1, max_depth=1).fit(FRAME.add_prefix('"<b>\\'), Y)
    assert len(xgb.plot_tree(model, ax=Figure().subplots(), with_stats=True).images) == 1


def test_configuration_nests_and_belongs_to_a_thread():
    assert (usual := xgb.get_config()).keys() == xgboost.get_config().keys()
    with xgb.config_context(verbosity=0, nthread=1), ThreadPoolExecutor(1) as pool:
        with xgb.config_context(verbosity=3):
            assert xgb.get_config() == usual | {"verbosity": 3, "nthread": 1}
        assert xgb.get_config()["verbosity"] == 0
        assert pool.submit(xgb.get_config).result() == usual
    for bad in ({"verbosity": 4}, {"verbose": 1}):
        with pytest.raises(ValueError, match="verbos"):
            xgb.set_config(**bad)
    assert xgb.get_config() == usual
    assert xgb.build_info().keys() <= xgboost.build_info().keys()
