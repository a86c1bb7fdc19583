"""The outer layer of a model file: a header, a description, array data and a checksum."""

import hashlib
import io
import os
import struct
import zlib
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO

from fastmargin._model.atomic import FilePath, write_atomically

VERSION = 2
MOST_DESCRIPTION_BYTES = 1 << 28
MOST_DATA_BYTES = 1 << 36

_MAGIC = b"\x89FASTMARGIN\n"
_FIELDS = struct.Struct("<12sIQQ")  # magic, version, bytes of description, bytes of data
_HEADER_BYTES = _FIELDS.size + 4
_DIGEST_BYTES = hashlib.sha256().digest_size


def check_version(version: int) -> None:
    if version > VERSION:
        raise ValueError(
            f"it has format {version}, from a newer release of fastmargin. This one reads "
            f"formats up to {VERSION}: upgrade it"
        )
    if version < 1:
        raise ValueError(f"it is corrupt: there is no format {version}")


def write(path: FilePath, description: bytes, data: Sequence[Any]) -> None:
    """`data` is a list of byte buffers."""
    write_atomically(path, _chunks(description, data))


def to_bytes(description: bytes, data: Sequence[Any]) -> bytes:
    return b"".join(_chunks(description, data))


def read(path: FilePath) -> tuple[bytes, bytes]:
    """The description and the data, once they are known to be as they were written."""
    with open(os.fspath(path), "rb") as file:
        return _read(file, os.fstat(file.fileno()).st_size)


def from_bytes(content: bytes) -> tuple[bytes, bytes]:
    return _read(io.BytesIO(content), len(content))


def _chunks(description: bytes, data: Sequence[Any]) -> Iterator[Any]:
    n_data = sum(map(len, data))
    _check_sizes(len(description), n_data)
    fields = _FIELDS.pack(_MAGIC, VERSION, len(description), n_data)
    return _with_digest([fields, _crc(fields), description, *data])


def _read(file: BinaryIO, size: int) -> tuple[bytes, bytes]:
    header = file.read(_HEADER_BYTES)
    n_description, n_data = _read_header(header)
    expected = _HEADER_BYTES + n_description + n_data + _DIGEST_BYTES
    if size < expected:
        raise ValueError(f"it is truncated: it has {size:,} of its {expected:,} bytes")
    if size > expected:
        raise ValueError(f"it was altered or corrupted: it has {size - expected:,} extra bytes")
    description, data, digest = map(file.read, (n_description, n_data, _DIGEST_BYTES))
    if list(_with_digest([header, description, data]))[-1] != digest:
        raise ValueError("it was altered or corrupted: its checksum does not match")
    return description, data


def _read_header(header: bytes) -> tuple[int, int]:
    if not _MAGIC.startswith(header[: len(_MAGIC)]):
        raise ValueError(f"it is not in fastmargin's format, or is corrupted{_hint(header)}")
    if len(header) < _HEADER_BYTES:
        raise ValueError(f"it is truncated: it has only {len(header)} bytes")
    if _crc(header[: _FIELDS.size]) != header[_FIELDS.size :]:
        raise ValueError("it was altered or corrupted: its header's checksum does not match")
    _, version, n_description, n_data = _FIELDS.unpack_from(header)
    check_version(version)
    _check_sizes(n_description, n_data)
    return n_description, n_data


def _hint(header: bytes) -> str:
    if header.startswith(b"tree"):
        return ". For a LightGBM model, use fastmargin.from_lightgbm"
    if header.startswith(b"{"):
        return ". For an XGBoost model, use fastmargin.from_xgboost"
    return ". For a pickle that you trust, use pickle or joblib" if header[0] == 0x80 else ""


def _check_sizes(n_description: int, n_data: int) -> None:
    if n_description > MOST_DESCRIPTION_BYTES or n_data > MOST_DATA_BYTES:
        raise ValueError(
            f"it is too large: the limits are {MOST_DESCRIPTION_BYTES:,} bytes of description "
            f"and {MOST_DATA_BYTES:,} bytes of arrays"
        )


def _crc(fields: bytes) -> bytes:
    return zlib.crc32(fields).to_bytes(4, "little")


def _with_digest(chunks: Sequence[Any]) -> Iterator[Any]:
    digest = hashlib.sha256()
    for chunk in chunks:
        digest.update(chunk)
        yield chunk
    yield digest.digest()
