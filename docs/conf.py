"""Sphinx's settings. `make docs` builds the site from pages that are also plain Markdown."""

import re
from typing import Any

import fastmargin

project, author, release = "fastmargin", "The fastmargin developers", fastmargin.__version__
project_copyright = f"2026, {author}"

extensions = [
    "myst_parser",
    "numpydoc",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx_copybutton",
]
templates_path = ["_templates"]
myst_heading_anchors = 3
default_role = "literal"  # docstrings mark code with single backticks
smartquotes = False  # they would curl the quotes of string values

autodoc_typehints = "none"
numpydoc_show_class_members = False

html_theme = "furo"
html_title = "fastmargin"
html_static_path = ["_static"]
html_css_files = ["tables.css"]

_LISTED_PAGE = re.compile(r"^- \[(.+?)\]\((.+?)\.\w+\)", re.MULTILINE)


def add_sidebar(app: Any, name: str, source: list[str]) -> None:
    """Each list of pages on the front page becomes a part of the sidebar."""
    for section in source[0].split("\n## ")[1:] if name == "index" else ():
        pages = "\n".join(f"{title} <{page}>" for title, page in _LISTED_PAGE.findall(section))
        caption = section.partition("\n")[0]
        source[0] += f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n\n{pages}\n```\n"


def is_plumbing(app: Any, what: str, name: str, *_: Any) -> bool | None:
    """scikit-learn's methods for metadata routing, whose texts link into its own manual."""
    return (
        True if re.fullmatch(r"set_\w+_request|get_metadata_routing|set_callbacks", name) else None
    )


def setup(app: Any) -> None:
    app.connect("source-read", add_sidebar)
    app.connect("autodoc-skip-member", is_plumbing)
