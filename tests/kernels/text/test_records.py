from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from fastmargin._kernels.text.bit_sets import set_members, set_words
from fastmargin._kernels.text.records import find_fields, read_numbers, write_records


def read(words, floats=True):
    text = " ".join(words).encode()
    spans, counts = np.array([[0, len(text)]], np.uint32), np.array([len(words)])
    numbers, at_fault = read_numbers(text, spans, counts, floats, False)
    return numbers if at_fault < 0 else None


def written(numbers):
    text, _ = write_records([(b"x", numbers, np.array([len(numbers)]), False)], 1, b"")
    return text.removeprefix("x=").split()


def assert_same_bits(actual, expected):
    assert_array_equal(np.asarray(actual).view(np.int64), np.asarray(expected).view(np.int64))


@pytest.fixture
def floats():
    rng = np.random.default_rng(0)
    anywhere = rng.integers(2**64, size=20_000, dtype=np.uint64).view(np.float64)
    powers = np.array(
        [*(float(f"1e{k}") for k in range(-323, 309)), *2.0 ** np.arange(-1074, 1024)]
    )
    edges = [powers, np.nextafter(powers, 0), np.nextafter(powers, np.inf), [0, -0.0, -np.inf]]
    ordinary = rng.normal(size=20_000) * 10.0 ** rng.integers(-8, 20, 20_000)
    return np.concatenate([anywhere[~np.isnan(anywhere)], ordinary, *edges])


@pytest.mark.parametrize("form", ["", ".6g", ".17g", ".18e", ".25E", ".9f"])
def test_floats_are_read_as_python_reads_them(floats, form):
    words = [format(value, form) for value in floats.tolist()]
    assert_same_bits(read(words), list(map(float, words)))


def test_floats_near_a_tie_are_rounded_rightly():
    rng = np.random.default_rng(0)
    words = [str(2**53 + k) for k in range(9)]
    for value in rng.uniform(1, 9, 5_000).tolist():
        tie = (Fraction(value) + Fraction(np.nextafter(value, 10))) / 2
        words += [f"{int(tie * 10**18) + step}e-18" for step in (0, 1)]
    assert_same_bits(read(words), list(map(float, words)))


def test_a_written_float_is_read_back_exactly(floats):
    assert_same_bits(list(map(float, written(floats))), floats)
    assert written(np.array([0.5, -3, 1e-4, 1e20, 120])) == ["0.5", "-3", "0.0001", "1e20", "120"]


@given(st.lists(st.integers(-(2**62), 2**62), min_size=1))
def test_integers(values):
    assert written(np.array(values)) == list(map(str, values))
    assert read(list(map(str, values)), floats=False).tolist() == values


def test_integers_of_every_length():
    values = [10**k + step for k in range(19) for step in (-1, 0, 1)]
    values += [*range(0, 10**8, 9_973), *range(10_000), 2**63 - 1, -(2**63)]
    assert written(np.array(values)) == list(map(str, values))


@pytest.mark.parametrize(
    "word", ["-", ".", "e5", "1e", "1e+", "1,5", "1_0", "--1", "0x1", "1\0", "٣"]
)
def test_other_words_are_refused(word):
    assert read([word]) is None
    assert read([word], floats=False) is None


def test_an_integer_is_whole_and_fits():
    assert all(read([word], floats=False) is None for word in ("1.0", "1e3", "9" * 19, "1" * 40))


@given(st.lists(st.lists(st.floats(allow_nan=False), max_size=4), max_size=70))
def test_records_are_found_where_they_were_written(rows):
    counts, one = np.array(list(map(len, rows)), np.int64), np.ones(len(rows), np.int64)
    values = np.array([value for row in rows for value in row], np.float64)
    fields = [(b"record", one, one, False), (b"passed_over_by_readers", one, one, False)]
    text, sizes = write_records([*fields, (b"row", values, counts, True)], len(rows), b"\n")
    text = text.encode()
    spans, end = find_fields(text + b"the end\nrecord=1", 0, (b"record", b"row"))
    assert (len(spans), end, sizes.sum()) == (len(rows), len(text), len(text))
    assert_same_bits(read_numbers(text, spans[:, 1], counts, True, False)[0], values)
    for record in range(min(len(rows), 3)):
        too_many = counts + (np.arange(len(rows)) == record)
        assert read_numbers(text, spans[:, 1], too_many, True, False)[1] == record


def test_empty_records_cannot_fill_the_memory():
    with pytest.raises(ValueError, match="repeated"):
        find_fields(b"a=\n" * 1000, 0, (b"a",))


@given(st.lists(st.lists(st.integers(0, 2**32 - 1), max_size=4)))
def test_the_members_of_bit_sets(sets):
    words = np.array([word for own in sets for word in own], np.int64)
    counts, members = set_members(words, np.array(list(map(len, sets)), np.int64))
    expected = [[k for k in range(32 * len(own)) if own[k // 32] >> k % 32 & 1] for own in sets]
    assert counts.tolist() == list(map(len, expected))
    assert members.tolist() == [code for own in expected for code in own]
    sizes = np.array([max(1, len(own)) for own in sets], np.int64)
    again, found = set_words(members.astype(np.int64), counts, sizes)
    assert again.tolist() == [word for own in sets for word in own or [0]]
    assert_array_equal(found, sizes)


def test_sets_take_the_words_that_their_members_need():
    words, sizes = set_words(np.array([64, -1, 0, 31]), np.array([3, 0, 1]), np.array([1, 1, 2]))
    assert (words.tolist(), sizes.tolist()) == ([1, 0, 1, 0, 2**31, 0], [3, 1, 2])
    with pytest.raises(ValueError, match="do not divide"):
        set_words(np.array([1]), np.array([2]), np.array([1]))
