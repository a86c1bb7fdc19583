import numpy as np
import pandas as pd
import pytest

from fastmargin._data.reading.frames import read_frame


@pytest.mark.parametrize("dtype", [object, "string[python]", "string[pyarrow]", "category"])
@pytest.mark.parametrize("names", [["b", "é", ""], ["a", None], [f"x{j}" for j in range(40)]])
def test_names_are_those_that_pandas_lists(names, dtype):
    frame = pd.DataFrame(np.zeros((2, len(names))), columns=pd.Index(names, dtype=dtype))
    assert list(map(repr, read_frame(frame)[0])) == list(map(repr, frame.columns.tolist()))
