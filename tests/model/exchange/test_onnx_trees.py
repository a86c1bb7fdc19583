"""The graph avoids what onnxruntime 1.21 to 1.23 get wrong. These tests pass on those too."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from onnx.helper import get_attribute_value
from reference.exported import in_onnxruntime
from reference.trees import random_ensemble, random_table

from fastmargin._data.schema import numeric_schema
from fastmargin._kernels.runtime.team import Team
from fastmargin._model.exchange.onnx import trees as onnx_trees
from fastmargin._model.exchange.onnx.writer import to_onnx_model
from fastmargin._model.link import Link
from fastmargin._model.model import Model

onnxruntime = pytest.importorskip("onnxruntime")  # it lags behind the newest Python

LEVELS = [0, 4, 0, 90]


def exported(seed, n_leaves, shape, most_sets):
    """A graph, some rows and their scores."""
    rng = np.random.default_rng(seed)
    ensemble = random_ensemble(rng, 6, n_leaves, LEVELS, *shape)
    model = Model(numeric_schema(4, None), ensemble, Link(), 1)
    X = np.vstack([random_table(rng, 100, LEVELS), [[0, -0.0, 0, -0.0]]])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(onnx_trees, "MOST_SETS", most_sets)
        return to_onnx_model(model), X, model.scores(X, Team(1)).squeeze()


@given(
    seed=st.integers(0, 2**32),
    n_leaves=st.sampled_from([1, 2, 3, 4, 30]),
    shape=st.sampled_from([(1, 1), (3, 1), (3, 3)]),
    most_sets=st.sampled_from([30, 256]),
)
def test_sets_become_tables_and_no_root_looks_like_a_leaf(seed, n_leaves, shape, most_sets):
    graph, X, expected = exported(seed, n_leaves, shape, most_sets)
    assert_allclose(in_onnxruntime(graph, X)["predictions"], expected, rtol=0, atol=1e-12)
    for node in (node for node in graph.graph.node if node.op_type == "TreeEnsemble"):
        fields = {each.name: get_attribute_value(each) for each in node.attribute}
        assert "membership_values" not in fields
        for root in fields["tree_roots"]:
            assert fields["nodes_truenodeids"][root] != fields["nodes_falsenodeids"][root]


@given(seed=st.integers(0, 2**32))
def test_a_tree_with_too_many_sets_needs_a_later_runtime(seed):
    graph, X, expected = exported(seed, 40, (1, 1), most_sets=1)
    assert graph.ir_version == 11
    if onnxruntime.__version__.startswith(("1.21.", "1.22.")):
        with pytest.raises(Exception, match="IR version"):
            onnxruntime.InferenceSession(graph.SerializeToString())
    else:
        assert_allclose(in_onnxruntime(graph, X)["predictions"], expected, rtol=0, atol=1e-12)
