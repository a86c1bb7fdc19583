from typing import Any

import numpy as np

def flatten(grown: list[bytearray], bins: Any, leaf_mark: int) -> dict[str, np.ndarray]: ...
