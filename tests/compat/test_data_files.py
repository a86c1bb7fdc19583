import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fastmargin.compat._shared.files import read_table

X = np.array([[0.5, np.nan, -3], [np.nan, 1e-7, np.inf]])
TEXTS = {"csv": "1,0.5,,-3\n0,NA,1e-7,inf\n", "tsv": "1\t0.5\tnull\t-3\n0\tnan\t1e-7\tinf\n"}


def file_of(tmp_path, text, **options):
    (path := tmp_path / "data").write_text(text, **{"encoding": "utf-8", **options})
    return path


@pytest.mark.parametrize("format", TEXTS)
@pytest.mark.parametrize("options", [{}, {"encoding": "utf-8-sig", "newline": "\r\n"}])
def test_delimited_text(format, options, tmp_path):
    for given in (format, None):
        found, y, names, _ = read_table(file_of(tmp_path, TEXTS[format] + "\n", **options), given)
        assert_array_equal(found, X)
        assert (y.tolist(), names) == ([1, 0], None)


def test_a_header_names_the_label(tmp_path):
    path = file_of(tmp_path, 'a,"b, c",y,d\n' + TEXTS["csv"])
    found, y, names, _ = read_table(path, header=True, label_column="y")
    assert names == ["a", "b, c", "d"]
    assert_array_equal(np.c_[found, y], [[1, 0.5, -3, np.nan], [0, np.nan, np.inf, 1e-7]])
    assert read_table(path, header=True, label_column=None)[0].shape == (2, 4)


def test_libsvm_counts_columns_from_zero_and_stays_sparse(tmp_path):
    found, y, _, _ = read_table(file_of(tmp_path, "1 1:2.5 3:0\n0 2:-1\n", encoding="utf-8-sig"))
    assert_array_equal(found.toarray(), [[0, 2.5, 0, 0], [0, 0, -1, 0]])
    assert (found.nnz, y.tolist()) == (3, [1, 0])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "no rows"),
        ("1,2\n1,2,3\n", "number of columns"),
        ("y,a\n1,2\n", "'y'"),
        ("1;2,5\n", "1;2"),
        ("1 3:a\n", "Cannot read"),
        ("1 qid:3 1:2\n0 1:1\n", "only 1 of its 2 rows have a qid"),
    ],
)
def test_a_bad_file_is_refused(text, words, tmp_path):
    with pytest.raises(ValueError, match=words):
        read_table(file_of(tmp_path, text))
