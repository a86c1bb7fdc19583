"""Keep the user's rows for a fallback, although the peers let the user change them afterwards."""

from typing import Any

import numpy as np

_MOST_BYTES_TO_COPY = 1 << 24
_WORDS_IN_BLOCK = 1 << 12


class KeptArray:
    """A small array is copied. A large one is shared, and a change to it is noticed."""

    def __init__(self, array: np.ndarray) -> None:
        is_shared = array.nbytes > _MOST_BYTES_TO_COPY and array.flags.forc
        self.values = array if is_shared else array.copy("K")
        self._sums = _block_sums(array) if is_shared else None

    def check_unchanged(self, holder: str) -> None:
        if self._sums is not None and not np.array_equal(self._sums, _block_sums(self.values)):
            raise RuntimeError(
                f"The array of this {holder} has been changed in place, and its first values are "
                f"needed again. fastmargin.accel does not copy an array of over "
                f"{_MOST_BYTES_TO_COPY >> 20} MiB, so give the {holder} a copy."
            )


def _block_sums(array: np.ndarray) -> Any:
    """A sum for each block, so that shuffled rows show too."""
    data = array.reshape(-1, order="A").view(np.uint8)
    words = data[: len(data) & -8].view(np.uint64)
    sums = np.add.reduceat(words, np.arange(0, len(words), _WORDS_IN_BLOCK))
    return np.append(sums, data[words.nbytes :])
