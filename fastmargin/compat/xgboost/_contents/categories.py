"""The labels of categorical columns, as `get_categories` returns them."""

from collections.abc import Mapping
from typing import Any

from fastmargin._data.reading.categories import as_list, factorize, learn_levels
from fastmargin._data.reading.labels import canonical
from fastmargin._data.reading.source import Source
from fastmargin._kernels.runtime.cluster import LOCAL
from fastmargin._model.peer_inputs import labelled_columns


class Categories:
    """It may be passed as a matrix's `feature_types`, to code its labels in the same way."""

    def __init__(self, labels: Mapping[int, tuple], names: list | None, n_columns: int) -> None:
        self.labels, self._names = dict(labels), names or list(map(str, range(n_columns)))

    def empty(self) -> bool:
        return not self.labels

    def to_arrow(self) -> list[tuple[str, Any]]:
        """Each column's name, with an array of its labels by code or with None."""
        import pyarrow

        arrays = {j: pyarrow.array(labels) for j, labels in self.labels.items()}
        return [(name, arrays.get(j)) for j, name in enumerate(self._names)]


def labels_in(source: Source) -> dict[int, tuple]:
    """A dtype's categories keep their order, and text is sorted."""
    labels = {}
    for j in labelled_columns(source):
        if (coded := factorize(source.data[j])).from_dtype:
            listed = map(canonical, as_list(coded.labels))
            labels[j] = tuple(dict.fromkeys(each for each in listed if each is not None))
        else:
            labels[j] = learn_levels(coded, LOCAL)
    return labels
