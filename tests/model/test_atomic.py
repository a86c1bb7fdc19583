import os
import tempfile
from pathlib import Path

import pytest

from fastmargin._model.atomic import write_atomically

pytestmark = pytest.mark.skipif(not hasattr(os, "seteuid"), reason="needs POSIX permissions")


@pytest.fixture
def path():
    """A file of a user whom permissions bind, which they do not do for root."""
    user = os.geteuid()
    os.seteuid(user or 65534)
    try:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "model").write_bytes(b"the old model")
            yield Path(folder, "model")
    finally:
        os.seteuid(user)


@pytest.mark.parametrize("by_link", [False, True])
def test_a_write_protected_file_is_kept(path, by_link):
    path.chmod(0o444)
    (link := path.with_name("link")).symlink_to(path)
    with pytest.raises(PermissionError, match="link" if by_link else "model"):
        write_atomically(link if by_link else path, [b"new"])
    assert path.read_bytes() == b"the old model"
    assert sorted(os.listdir(path.parent)) == ["link", "model"]


def test_in_a_closed_folder_a_writable_file_is_written_and_no_other(path):
    path.parent.chmod(0o555)
    write_atomically(path, iter([b"n", b"ew"]))
    assert path.read_bytes() == b"new"
    with pytest.raises(PermissionError, match="other"):
        write_atomically(path.with_name("other"), [b"new"])
