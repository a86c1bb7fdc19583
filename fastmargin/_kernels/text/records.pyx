"""Runs of records whose lines are `key=number number ...`, read and written all at once."""

import numpy as np

from libc.stdint cimport int64_t, uint32_t
from libc.string cimport memchr, memcmp, memcpy

from fastmargin._kernels.text.decimals cimport (
    MOST_CHARACTERS, OVERRUN, read_float, read_integer, write_float, write_integer
)

cdef enum:
    SHORTEST_RECORD = 24  # on average, so that the spans take memory in proportion to the text


cdef inline const char* past_blanks(const char* at, const char* end) noexcept:
    while at < end and (at[0] == c" " or at[0] == c"\t"):
        at += 1
    return at


def find_fields(bytes text not None, Py_ssize_t start, tuple keys not None):
    """Where the values of each key start and stop, as (records, keys, 2), and where the run ends.

    The first key opens a record, and a line with no equals sign ends the run. Other keys than
    these are passed over. A field that is absent starts and stops at 0.
    """
    if not (0 <= start <= len(text) < 2**32 and keys):
        raise ValueError("Expected a key, and a place in a text of less than 4 GiB.")
    cdef const char* first = text
    cdef const char* at = first + start
    cdef const char* end = first + len(text)
    cdef const char* stop
    cdef const char* sign
    cdef Py_ssize_t record = -1, key = 0
    cdef uint32_t[:, :, ::1] spans = np.zeros((64, len(keys), 2), np.uint32)
    while at < end:
        stop = <const char*>memchr(at, c"\n", end - at)
        stop = end if stop == NULL else stop
        at = past_blanks(at, stop)
        sign = <const char*>memchr(at, c"=", stop - at) if at < stop else NULL
        if sign == NULL and at < stop:
            break
        key = -1 if sign == NULL else find_key(keys, key + 1, at, sign - at)
        record += key == 0
        if record * SHORTEST_RECORD > at - first:
            raise ValueError(f"{keys[0].decode()} is repeated with next to nothing between")
        if record == spans.shape[0]:
            spans = np.concatenate([spans, np.zeros_like(spans)])
        if key >= 0 and record >= 0:
            if spans[record, key, 0]:
                raise ValueError(f"it repeats {keys[key].decode()}")
            spans[record, key, 0] = past_blanks(sign + 1, stop) - first
            spans[record, key, 1] = stop - first
        at = stop + (stop < end)
    return np.asarray(spans)[: record + 1], at - first


cdef Py_ssize_t find_key(
    tuple keys, Py_ssize_t likeliest, const char* word, Py_ssize_t length
) except -2:
    cdef Py_ssize_t i, place
    cdef bytes key
    for i in range(len(keys)):
        place = (likeliest + i) % len(keys)
        key = keys[place]
        if len(key) == length and memcmp(<const char*>key, word, length) == 0:
            return place
    return -1


def read_numbers(
    bytes text not None, const uint32_t[:, :] spans, const int64_t[:] counts, bint floats,
    bint optional,
):
    """The numbers of one field, record after record, and the first record at fault or -1.

    An `optional` field may be empty, and is then as many zeros as were expected.
    """
    cdef Py_ssize_t record, total = 0, place = 0, last
    cdef const char* at
    cdef const char* end
    cdef const char* word
    if spans.shape[0] != counts.shape[0] or spans.shape[1] != 2:
        raise ValueError("Expected a span and a count for each record.")
    for record in range(counts.shape[0]):
        if not spans[record, 0] <= spans[record, 1] <= len(text):
            raise ValueError("A span is not in the text.")
        last = len(text) if optional else (spans[record, 1] - spans[record, 0] + 1) // 2
        if not 0 <= counts[record] <= last:
            return np.zeros(0), record
        total += counts[record]
    numbers = np.zeros(total, np.int64)
    cdef int64_t[::1] out = numbers
    for record in range(counts.shape[0]):
        at, end = <const char*>text + spans[record, 0], <const char*>text + spans[record, 1]
        last = place + counts[record]
        if optional and at == end:
            place = last
        while at < end and place < last:
            word = at
            while at < end and at[0] != c" " and at[0] != c"\t":
                at += 1
            if not (
                read_float(word, at, <double*>&out[place]) if floats
                else read_integer(word, at, &out[place])
            ):
                return numbers, record
            at, place = past_blanks(at, end), place + 1
        if at < end or place < last:
            return numbers, record
    return (numbers.view(np.float64) if floats else numbers), -1


cdef class Field:
    cdef bytes key
    cdef const int64_t[::1] numbers  # or the bits of floats
    cdef const int64_t[::1] counts
    cdef bint floats, optional
    cdef Py_ssize_t place

    def __init__(self, bytes key not None, numbers, counts, bint optional):
        self.key, self.optional, self.floats = key + b"=", optional, numbers.dtype.kind == "f"
        numbers = np.ascontiguousarray(numbers, np.float64 if self.floats else np.int64)
        self.numbers, self.counts = numbers.view(np.int64), np.ascontiguousarray(counts, np.int64)
        if counts.sum() != len(numbers) or not ((counts >= 0) & (counts <= len(numbers))).all():
            raise ValueError("The counts do not divide the numbers among the records.")

    cdef char* write_line(self, char* at, Py_ssize_t record) except NULL:
        cdef Py_ssize_t i, count = self.counts[record]
        cdef const int64_t* numbers = &self.numbers[self.place]
        if self.optional and count == 0:
            return at
        memcpy(at, <const char*>self.key, len(self.key))
        at += len(self.key)
        for i in range(count):
            if numbers[i] == 0:  # as most words of a set are
                at[0] = c"0"
                at += 1
            elif self.floats:
                at = write_float(at, (<const double*>numbers)[i])
            else:
                at = write_integer(at, numbers[i])
            at[0] = c" "
            at += 1
        self.place += count
        at -= count > 0
        at[0] = c"\n"
        return at + 1


def write_records(list fields not None, Py_ssize_t n_records, bytes ending not None):
    """The text, and each record's size in it.

    A field is its key, its numbers, each record's count of them, and whether a record that has
    none leaves the line out. `ending` follows each record.
    """
    cdef Field field
    cdef list lines = [Field(*parts) for parts in fields]
    cdef Py_ssize_t record, room = OVERRUN + n_records * len(ending)
    for field in lines:
        if field.counts.shape[0] != n_records:
            raise ValueError("Expected a count for each record.")
        room += n_records * (len(field.key) + 1) + field.numbers.shape[0] * (MOST_CHARACTERS + 1)
    cdef unsigned char[::1] text = np.empty(room, np.uint8)
    cdef int64_t[::1] sizes = np.empty(n_records, np.int64)
    cdef char* first = <char*>&text[0]
    cdef char* at = first
    cdef char* start
    for record in range(n_records):
        start = at
        for field in lines:
            at = field.write_line(at, record)
        memcpy(at, <const char*>ending, len(ending))
        at += len(ending)
        sizes[record] = at - start
    return first[: at - first].decode("ascii"), np.asarray(sizes)
