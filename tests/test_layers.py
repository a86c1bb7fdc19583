"""Imports point one way, and the optional dependencies stay optional."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

SOURCES = Path(__file__).parents[1] / "fastmargin"
# From the bottom up. A part may import itself and whatever is listed before it.
LAYERS = [
    "_kernels",
    "_extras",
    "_parameters",
    "_versions",
    "_data",
    "losses",
    "_model",
    "_training",
    "_estimators",
    "plotting",
    "dask",
    "compat",
]
IMPORT = re.compile(
    r"^\s*(?:from|import|cimport) fastmargin\.(\w+)|^\s*from fastmargin import (\w+)", re.MULTILINE
)


def parts_imported_by(part):
    files = [SOURCES / f"{part}.py", *(SOURCES / part).rglob("*")]
    for file in files:
        if file.suffix in {".py", ".pyi", ".pyx", ".pxd"} and file.exists():
            for dotted, named in IMPORT.findall(file.read_text("utf-8")):
                yield dotted or named, file.name


def test_every_part_has_a_layer():
    parts = {path.stem for path in SOURCES.iterdir() if path.is_dir() or path.suffix == ".py"}
    assert parts - {"__init__", "__pycache__"} == set(LAYERS)


@pytest.mark.parametrize("part", LAYERS)
def test_imports_point_down(part):
    above = LAYERS[LAYERS.index(part) + 1 :]
    assert [(name, file) for name, file in parts_imported_by(part) if name in above] == []


def test_fit_and_predict_need_no_optional_package():
    optional = "pandas polars pyarrow matplotlib onnx shap dask distributed lightgbm xgboost"
    script = f"""
import sys

class Absent:
    def find_spec(self, name, path, target=None):
        if name in {optional.split()}:
            raise ModuleNotFoundError(name, name=name)

sys.meta_path.insert(0, Absent())
import fastmargin.compat.lightgbm, fastmargin.compat.xgboost, fastmargin.plotting

model = fastmargin.FastMarginClassifier(min_samples_leaf=1).fit([[0], [1]] * 9, ["a", "b"] * 9)
assert list(model.predict([[1], [0]])) == ["b", "a"]
"""
    subprocess.run([sys.executable, "-c", script], check=True)
