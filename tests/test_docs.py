"""The manual's examples run, and its links lead somewhere."""

import re
import subprocess
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

import matplotlib
import matplotlib.pyplot as plt
import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
PYTHON_BLOCK = re.compile(r"^```python\n(.*?)^```$", re.MULTILINE | re.DOTALL)
ANY_CODE = re.compile(r"^```.*?^```$|`[^`\n]*`", re.MULTILINE | re.DOTALL)
LOCAL_LINK = re.compile(r"\]\((?!\w+:)([^)#\s]*)(?:#([^)\s]+))?\)")
HEADING = re.compile(r"^#+ (.+)", re.MULTILINE)


def name_of(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```python" in page.read_text("utf-8")], ids=name_of
)
def test_the_examples_run_in_order(page, tmp_path, monkeypatch):
    text, script = page.read_text("utf-8"), ModuleType("__main__")
    blocks = list(PYTHON_BLOCK.finditer(text))
    assert len(blocks) == text.count("```python"), "A block is indented or left open."
    monkeypatch.chdir(tmp_path)
    if "import mlflow" in text:  # which changes global state, so it needs a process of its own
        monkeypatch.setenv("MPLBACKEND", "agg")
        monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
        monkeypatch.setenv("MLFLOW_REQUIREMENTS_INFERENCE_TIMEOUT", "1")  # the search is slow
        subprocess.run([sys.executable, "-c", "".join(block[1] for block in blocks)], check=True)
        return
    monkeypatch.setitem(sys.modules, "__main__", script)
    matplotlib.use("agg")
    try:
        for block in blocks:
            if "import onnxruntime" in block[1] and not find_spec("onnxruntime"):
                continue  # it lags behind the newest Python
            lines_above = "\n" * text.count("\n", 0, block.start(1))  # for true line numbers
            exec(compile(lines_above + block[1], str(page), "exec"), vars(script))
    finally:
        plt.close("all")


def anchors_of(page):
    text = re.sub(r"^```.*?^```$", "", page.read_text("utf-8"), flags=re.MULTILINE | re.DOTALL)
    return {
        re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in HEADING.findall(text)
    }


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_to_files_and_headings(page):
    for file, anchor in LOCAL_LINK.findall(ANY_CODE.sub("", page.read_text("utf-8"))):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors_of(target), f"{file}#{anchor}"


@pytest.mark.parametrize("name", ["", ".accel", ".dask", ".losses", ".plotting"])
def test_the_reference_lists_every_public_name(name):
    module = import_module(f"fastmargin{name}")
    parts = (ROOT / "docs" / "api.rst").read_text("utf-8").split(".. currentmodule:: ")
    listed = {word for part in parts if part.split()[0] == module.__name__ for word in part.split()}
    assert set(module.__all__) - listed <= {"losses"}
