"""A bounded sample of rows that does not depend on how they are spread over machines."""

import numpy as np

from fastmargin._kernels.binning.samples import draw_rows
from fastmargin._kernels.runtime.cluster import Cluster

SAMPLE_ROWS = 200_000


def sample_rows(n_rows: int, row_ids: np.ndarray | None, cluster: Cluster) -> np.ndarray | None:
    """This machine's part of a sample of about SAMPLE_ROWS, or None if every row is in it."""
    total = sum(cluster.gather(n_rows))
    if total <= SAMPLE_ROWS:
        return None
    ids = None if row_ids is None else np.ascontiguousarray(row_ids, np.uint32)
    return draw_rows(n_rows, ids, SAMPLE_ROWS * 2**32 // total)
