"""Import an optional dependency, or say which extra brings it."""

import importlib
from types import ModuleType


def require(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f"This needs {module}, which comes with the extra: pip install 'fastmargin[{extra}]'"
        ) from error
