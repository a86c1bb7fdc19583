import shutil
from xml.etree import ElementTree

import numpy as np
import pytest

from fastmargin import FastMarginRegressor
from fastmargin._estimators.tree_estimator import model_of
from fastmargin.compat._shared.nodes import trees_of
from fastmargin.compat._shared.tree_plots import digraph


@pytest.mark.skipif(shutil.which("dot") is None, reason="needs Graphviz")
@pytest.mark.parametrize("text", ["<b>bold</b>", 'a "b" \\N \\', "&lt; R&D", "{a|b}"])
def test_a_label_stays_text(text):
    X = np.arange(100.0)[:, None]
    (nodes,) = trees_of(model_of(FastMarginRegressor(n_estimators=1, max_depth=1).fit(X, X[:, 0])))
    graph = digraph(nodes, lambda node: f"{text}\n{node.node}", lambda *_: {"label": text})
    shown = [each.text for each in ElementTree.fromstring(graph.pipe("svg")).findall(".//{*}text")]
    assert sorted(shown) == sorted(["0", "1", "2", *[text] * 5])
