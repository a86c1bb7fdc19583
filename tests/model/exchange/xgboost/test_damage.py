import json

import pytest
import xgboost
from reference.xgboost_models import SIGNAL, X

from fastmargin import from_xgboost
from fastmargin._model.exchange.xgboost import reader

BOOSTER = xgboost.train({"max_depth": 3}, xgboost.DMatrix(X, SIGNAL, enable_categorical=True), 2)
FOREST = "gradient_booster model"
TREE = f"{FOREST} trees 0"


@pytest.mark.parametrize(
    ("place", "value", "cause"),
    [
        ("gradient_booster name", "gblinear", "booster gblinear is not supported"),
        ("objective name", "reg:new", "objective reg:new is not supported"),
        ("learner_model_param num_feature", "2000000000", "num_feature"),
        ("learner_model_param num_target", "2000000000", "too many outputs"),
        ("learner_model_param base_score", "[1,2]", "base_score"),
        ("learner_model_param base_score", "NaN", "base_score"),
        ("feature_names 0", "age", "repeats"),
        ("attributes fastmargin", "AAAA AAAA", "'fastmargin' is damaged"),
        (f"{FOREST} tree_info 0", 1, "tree_info"),
        (f"{FOREST} iteration_indptr 1", 0, "rounds differ"),
        (f"{FOREST} cats enc 1 offsets 1", 10**9, "offsets"),
        (f"{TREE} left_children 0", 0, "child"),
        (f"{TREE} left_children 0", 2**32 + 1, "child"),
        (f"{TREE} left_children 0", 1.5, "left_children"),
        (f"{TREE} right_children 0", 1, "parent"),
        (f"{TREE} split_indices 0", 4, "4 columns"),
        (f"{TREE} split_conditions -1", 1e39, "not finite"),
        (f"{TREE} split_conditions", [0.0], "split_conditions"),
        (f"{TREE} categories_sizes 0", 2**40, "sets of categories"),
        (f"{TREE} categories 0", -1, "out of range"),
        (f"{TREE} tree_param size_leaf_vector", "2000000000", "differ in size"),
    ],
)
def test_damage_is_named(place, value, cause):
    document = json.loads(BOOSTER.save_raw("json"))
    *path, last = [int(key) if key[-1].isdigit() else key for key in place.split()]
    parent = document["learner"]
    for key in path:
        parent = parent[key]
    parent[last] = value
    with pytest.raises(ValueError, match=cause):
        from_xgboost(json.dumps(document))


@pytest.mark.parametrize("raw_format", ["json", "ubj"])
def test_a_cut_model_is_truncated(raw_format):
    content = BOOSTER.save_raw(raw_format)
    for length in range(0, len(content), 7):
        with pytest.raises(ValueError, match="truncated"):
            from_xgboost(content[:length])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"binf" + bytes(200), "old binary format"),
        (bytes(170) + b"\x06" + bytes(7) + b"gbtree", "old binary format"),
        (b'{"a":' + b"[" * 10**6, "nested"),
        (b"{i\x01a" + b"[" * 10**6, "nested"),
        (b"{i\x01a[$d#L\x7f" + bytes(7), "length"),
        (b"{i\x01a[#L\x7f" + bytes(7), "length"),
        (b"{i\x01aZ}}", "after its end"),
        (BOOSTER.save_config().encode(), "model is missing"),
        (b"[]", "no learner"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_content_is_refused(content, cause):
    with pytest.raises(ValueError, match=cause):
        from_xgboost(content)


def test_a_long_file_is_not_read(monkeypatch, tmp_path):
    BOOSTER.save_model(tmp_path / "model.ubj")
    monkeypatch.setattr(reader, "MOST_BYTES", 1000)
    with pytest.raises(ValueError, match="longer than 1,000 bytes"):
        from_xgboost(tmp_path / "model.ubj")
