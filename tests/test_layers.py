"""Imports point one way, private names stay at home, and optional dependencies stay optional."""

import ast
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
    "_objectives",
    "_training",
    "_estimators",
    "_public",
    "plotting",
    "dask",
    "compat",
    "accel",
]
# Nothing else of ours may use the private modules of these.
INTERFACES = ("plotting", "dask", "compat.lightgbm", "compat.xgboost")
IMPORT = re.compile(
    r"^\s*(?:from|import|cimport) fastmargin\.(\w+)|^\s*from fastmargin import (\w+)", re.MULTILINE
)
MODULES = {
    file.relative_to(SOURCES): ast.parse(file.read_text("utf-8")) for file in SOURCES.rglob("*.py")
}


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


def is_private(name):
    return name.startswith("_") and not name.endswith("__")


def package_of(path):
    """A `_shared` folder belongs to its parent, and so does any folder of a drop-in.

    The accelerator's half for a peer is another front of that peer's drop-in.
    """
    if path.parts[0] == "accel" and len(path.parts) > 2:
        return "compat", path.parts[1].removeprefix("_")
    folders = path.parts[:-1][:2] if path.parts[0] == "compat" else path.parts[:-1]
    return tuple(part for part in folders if part != "_shared")


def names_defined_by(tree):
    """An attribute that is only ever set on another's object is not a definition."""
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id
        elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            yield node.attr if getattr(node.value, "id", None) == "self" else ""


def names_used_by(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute):
            yield node.attr
        elif isinstance(node, ast.Call) and ast.unparse(node.func) in ("getattr", "hasattr"):
            yield str(getattr(node.args[1], "value", ""))


def foreign_private_names(modules):
    """A module may use the private names of its own package, and of the packages above it."""
    owners = {}
    for path, tree in modules.items():
        for name in filter(is_private, names_defined_by(tree)):
            owners.setdefault(name, set()).add(package_of(path))
    for path, tree in modules.items():
        home = package_of(path)
        at_home = {home[:depth] for depth in range(1, len(home) + 1)} | {home}
        for name in names_used_by(tree):
            if name in owners and not owners[name] & at_home:
                yield path.as_posix(), name
        for node in ast.walk(tree):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("fastmargin."):
                source = node.module.removeprefix("fastmargin.")
                if not home or home in (parts := tuple(source.split(".")), parts[:-1]):
                    continue
                if path.parts[0] == parts[0] == "accel":
                    continue
                if ".".join(home) in INTERFACES and parts[: len(home)] == home:
                    continue
                is_hidden = any(source.startswith(f"{each}._") for each in INTERFACES)
                for alias in node.names:
                    if is_hidden or is_private(alias.name):
                        yield path.as_posix(), alias.name


def test_no_package_uses_the_private_names_of_another():
    assert list(foreign_private_names(MODULES)) == []


@pytest.mark.parametrize(
    "line",
    [
        "estimator._adopt(model)",
        "self._scores(X)",
        "getattr(session, '_run_round')",
        "from fastmargin._estimators.saving import _new",
        "from fastmargin.plotting._axes import axes_or_new",
    ],
)
def test_such_a_use_would_be_found(line):
    assert len(list(foreign_private_names(MODULES | {Path("dask/new.py"): ast.parse(line)}))) == 1


def callers_of(method):
    return sorted(
        path.as_posix()
        for path, tree in MODULES.items()
        if any(
            isinstance(n, ast.Call) and re.search(method, ast.unparse(n.func))
            for n in ast.walk(tree)
        )
    )


def test_one_place_runs_a_round():
    assert callers_of(r"session\.step$") == ["_training/session.py"]
    kinds_of_tree = ["_training/plain_trees.py", "_training/vector_leaves.py"]
    assert callers_of(r"(?<!_)grower\.grow$") == kinds_of_tree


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
