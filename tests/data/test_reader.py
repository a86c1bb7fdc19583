import numpy as np
import pytest

from fastmargin._data.reader import RawData, Reader

X, LABELS = np.arange(6.0)[:, None], np.array(list("abcabb"))


def test_rows_of_weight_zero_leave_with_all_their_parts():
    raw = RawData(X, 10 * X[:, 0], [0, 1, 0, 2, 3, 0], offset=-X[:, 0], groups=list("xxyyxz"))
    reader = Reader(classifies=False)
    training = reader.read(raw)
    for data in (training, reader.after(training).read(raw)):
        targets = data.targets
        assert data.kept.tolist() == np.ravel(data.table).tolist() == [1, 3, 4]
        assert (targets.y.tolist(), targets.weight.tolist()) == ([10, 30, 40], [1, 2, 3])
        assert targets.offset.tolist() == [[-1, -3, -4]]
        assert targets.groups[0] == targets.groups[2] != targets.groups[1]


def test_a_class_without_weight_is_no_class():
    data = Reader(classifies=True).read(RawData(X, LABELS, LABELS != "a"))
    assert (data.classes.tolist(), data.targets.y.tolist()) == (["b", "c"], [0, 1, 0, 0])


def test_validation_rows_take_the_classes_and_class_weights_of_training():
    reader = Reader(classifies=True, class_weight={"c": 5})
    later = reader.after(reader.read(RawData(X, LABELS)))
    targets = later.read(RawData(X[:2], ["c", "b"], [2, 3])).targets
    assert (targets.y.tolist(), targets.weight.tolist()) == ([2, 1], [10, 3])
    with pytest.raises(ValueError, match="y_val"):
        later.read(RawData(X[:2], ["c", "d"], suffix="_val"))
