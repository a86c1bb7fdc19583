"""The Cython kernels, by stage. They see arrays and integers, and import nothing else of ours.

Each folder's `__init__` names the folders that it may import.
"""

from importlib.util import find_spec

if find_spec(f"{__name__}.cython_runtime") is None:
    raise ImportError(
        f"{__path__[0]} has no compiled kernels. To use an installed fastmargin, start Python "
        "outside the source folder; to use the sources, build them with `pip install -e .`."
    )
