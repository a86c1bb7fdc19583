"""Write a file so that readers see all of the old content or all of the new."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

FilePath = str | os.PathLike[str]

# The folder is closed to us, or the file is another user's or is a mount of its own.
_CANNOT_REPLACE = (errno.EACCES, errno.EPERM, errno.EROFS, errno.EBUSY)


def write_atomically(path: FilePath, chunks: Iterable[Any]) -> None:
    """A link is followed, and a file that is replaced keeps its permissions.

    As with a plain write, the file's own permissions decide whether it may change. One that may,
    but cannot be replaced, is written in place.
    """
    chunks, exists = list(chunks), os.path.exists(path)
    if not exists or os.path.isfile(path):  # a pipe or device must not be replaced
        if exists:
            os.close(os.open(path, os.O_WRONLY))
        try:
            _replace_file(Path(os.path.realpath(path)), chunks)
            return
        except OSError as error:
            if not (exists and error.errno in _CANNOT_REPLACE):
                raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    with open(path, "wb") as file:
        file.writelines(chunks)


def _replace_file(target: Path, chunks: list[Any]) -> None:
    draft = target.with_name(f".fastmargin-{secrets.token_hex(8)}.tmp")
    try:
        with open(draft, "xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.writelines(chunks)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    finally:
        if draft.exists():
            draft.unlink()
