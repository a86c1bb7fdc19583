"""Write a file so that readers see all of the old content or all of the new."""

import os
import secrets
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

FilePath = str | os.PathLike[str]


def write_atomically(path: FilePath, chunks: Iterable[Any]) -> None:
    """A link is followed, and a file that is replaced keeps its permissions."""
    if os.path.exists(path) and not os.path.isfile(path):  # a pipe or device must not be replaced
        with open(path, "wb") as file:
            file.writelines(chunks)
        return
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".fastmargin-{secrets.token_hex(8)}.tmp")
    try:
        with open(draft, "xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.writelines(chunks)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        if draft.exists():
            draft.unlink()
