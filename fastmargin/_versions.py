"""What a bug report or a timing needs to say about this installation."""

import platform
from importlib.metadata import PackageNotFoundError, version

import fastmargin
from fastmargin._kernels.boosting import grower
from fastmargin._kernels.runtime import paths
from fastmargin._kernels.runtime.team import openmp_version
from fastmargin._kernels.runtime.threads import thread_count

_PACKAGES = "numpy scipy scikit-learn joblib narwhals tqdm pandas polars pyarrow dask"


def show_versions() -> None:
    """Print the vector path, OpenMP and default thread count in use, and packages' versions."""
    openmp = openmp_version()
    facts = {
        "fastmargin": fastmargin.__version__,
        "vector path": paths.fastest(grower).compiled_path(),
        "OpenMP": f"yes ({openmp})" if openmp else "no, so everything runs on one thread",
        "threads": thread_count(None),
        "system": platform.platform(),
        "Python": platform.python_version(),
        **{package: _installed(package) for package in _PACKAGES.split()},
    }
    for name, value in facts.items():
        print(f"{name:>12}: {value}")


def _installed(package: str) -> str:
    try:
        return version(package)
    except PackageNotFoundError:
        return "not installed"
