"""The model file as docs/saving.md describes it, written without the package's own code."""

import hashlib
import json
import struct
import zlib

MAGIC = b"\x89FASTMARGIN\n"


def version_of(content):
    return struct.unpack_from("<I", content, len(MAGIC))[0]


def unpack(content):
    """The parsed description, and the array data."""
    magic, _, n_description, n_data = struct.unpack_from("<12sIQQ", content)
    assert magic == MAGIC
    assert len(content) == 36 + n_description + n_data + 32
    return json.loads(content[36 : 36 + n_description]), content[36 + n_description : -32]


def pack(description, data, version=2):
    """A file with valid checksums, whatever it holds."""
    if not isinstance(description, bytes):
        description = json.dumps(description, separators=(",", ":")).encode()
    body = header(len(description), len(data), version) + description + bytes(data)
    return body + hashlib.sha256(body).digest()


def header(n_description, n_data, version=2):
    fields = struct.pack("<12sIQQ", MAGIC, version, n_description, n_data)
    return fields + struct.pack("<I", zlib.crc32(fields))
