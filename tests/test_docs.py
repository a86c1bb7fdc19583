"""The manual's examples run, and its links lead somewhere."""

import re
import sys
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
LOCAL_LINK = re.compile(r"\]\((?!\w+:)([^)#\s]+)")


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


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_to_files(page):
    links = LOCAL_LINK.findall(ANY_CODE.sub("", page.read_text("utf-8")))
    assert [link for link in links if not (page.parent / link).exists()] == []
