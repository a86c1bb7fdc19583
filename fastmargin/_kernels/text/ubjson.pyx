"""Read the part of Universal Binary JSON that XGBoost uses.

The libraries for it have no wheels, so they would need a compiler wherever fastmargin is installed.
"""

from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

cdef enum:
    MOST_NESTING = 32


cdef struct Cursor:
    const uint8_t* at
    const uint8_t* end


def parse(bytes content not None):
    """Python's values, as from JSON. A typed array is a tuple of its marker and its bytes."""
    cdef const uint8_t* first = content
    cdef Cursor cursor = Cursor(first, first + len(content))
    value = read_value(&cursor, 0)
    if cursor.at != cursor.end:
        raise ValueError(f"it has {cursor.end - cursor.at:,} bytes after its end")
    return value


cdef inline const uint8_t* take(Cursor* cursor, int64_t count, int size) except NULL:
    if not 0 <= count <= (cursor.end - cursor.at) // size:
        raise ValueError("it is truncated, or a length in it is damaged")
    cursor.at += count * size
    return cursor.at - count * size


cdef inline bint skip(Cursor* cursor, uint8_t marker) noexcept:
    cdef bint found = cursor.at < cursor.end and cursor.at[0] == marker
    cursor.at += found
    return found


cdef inline int size_of(uint8_t marker) except 0:
    if marker == c"L" or marker == c"D":
        return 8
    if marker == c"l" or marker == c"d":
        return 4
    if marker == c"I":
        return 2
    if marker == c"i" or marker == c"U":
        return 1
    raise ValueError(f"it has the byte {marker:#04x} where UBJSON needs the type of a value")


cdef inline int64_t read_bits(Cursor* cursor, uint8_t marker) except? -1:
    cdef int size = size_of(marker), i
    cdef const uint8_t* first = take(cursor, 1, size)
    cdef uint64_t bits = 0
    for i in range(size):
        bits = bits << 8 | first[i]
    if marker == c"i":
        return <int8_t>bits
    if marker == c"I":
        return <int16_t>bits
    return <int32_t>bits if marker == c"l" else <int64_t>bits


cdef inline int64_t read_length(Cursor* cursor) except -1:
    cdef uint8_t marker = take(cursor, 1, 1)[0]
    cdef int64_t length = read_bits(cursor, marker)
    if length < 0 or marker == c"d" or marker == c"D":
        raise ValueError("a length in it is damaged")
    return length


cdef inline str read_text(Cursor* cursor):
    cdef int64_t length = read_length(cursor)
    return (<const char*>take(cursor, length, 1))[:length].decode("utf-8")


cdef object read_value(Cursor* cursor, int depth):
    cdef uint8_t marker = take(cursor, 1, 1)[0]
    cdef int64_t bits
    cdef uint32_t half
    cdef float single
    cdef double number
    if depth > MOST_NESTING:
        raise ValueError(f"its values are nested more than {MOST_NESTING} deep")
    if marker == c"[":
        return read_array(cursor, depth + 1)
    if marker == c"{":
        return read_object(cursor, depth + 1)
    if marker == c"S":
        return read_text(cursor)
    if marker == c"Z" or marker == c"T" or marker == c"F":
        return None if marker == c"Z" else marker == c"T"
    bits = read_bits(cursor, marker)
    if marker == c"d":
        half = <uint32_t>bits
        memcpy(&single, &half, sizeof(single))
        return single
    if marker == c"D":
        memcpy(&number, &bits, sizeof(number))
        return number
    return bits


cdef object read_array(Cursor* cursor, int depth):
    cdef uint8_t marker
    cdef int64_t count
    cdef const char* first
    cdef list items = []
    if skip(cursor, c"$"):
        marker = take(cursor, 1, 1)[0]
        if take(cursor, 1, 1)[0] != c"#":
            raise ValueError("a typed array has no length")
        count = read_length(cursor)
        first = <const char*>take(cursor, count, size_of(marker))
        return chr(marker), first[: count * size_of(marker)]
    count = read_length(cursor) if skip(cursor, c"#") else -1
    while len(items) < count or (count < 0 and not skip(cursor, c"]")):
        items.append(read_value(cursor, depth))
    return items


cdef dict read_object(Cursor* cursor, int depth):
    cdef dict fields = {}
    while not skip(cursor, c"}"):
        key = read_text(cursor)
        fields[key] = read_value(cursor, depth)
    return fields
