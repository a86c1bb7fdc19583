"""The kernels' folders import only what their docstrings allow."""

import re
from pathlib import Path

import pytest

KERNELS = Path(__file__).parents[2] / "fastmargin/_kernels"
MAY_IMPORT = {
    "runtime": set(),
    "binning": {"runtime"},
    "tree": {"runtime"},
    "boosting": {"runtime", "tree"},
    "routing": {"runtime", "tree", "boosting"},
    "linear_leaves": {"runtime", "binning", "boosting"},
    "vector_leaves": {"runtime", "tree", "boosting"},
    "sampling": {"runtime"},
    "objectives": {"runtime"},
    "ranking": {"runtime", "objectives"},
    "survival": {"runtime"},
    "forest": {"runtime", "tree"},
    "predict": {"runtime", "binning"},
    "explain": {"runtime", "predict"},
    "text": {"runtime"},
    "toolbox": {"runtime", "tree"},
}
IMPORT = re.compile(r'(?:from fastmargin\._kernels\.|extern from "|#include ")(\w+)')


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_imports(folder):
    files = [f for f in (KERNELS / folder).rglob("*") if f.suffix in {".py", ".pyx", ".pxd", ".h"}]
    imported = {name for file in files for name in IMPORT.findall(file.read_text("utf-8"))}
    assert imported - {folder} == MAY_IMPORT[folder]
