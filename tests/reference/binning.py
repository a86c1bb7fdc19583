"""Bin codes in plain NumPy."""

import numpy as np


def bin_codes(matrix, bins):
    codes = np.zeros((len(bins.columns), len(matrix)), int)
    for feature, column in enumerate(bins.columns):
        values = matrix[:, column].astype(float)
        edges = bins.upper_edges[bins.offsets[feature] + 1 : bins.offsets[feature + 1]]
        if bins.is_categorical[feature]:
            codes[feature] = np.where(values >= 0, values + 1, 0)
        else:
            codes[feature] = np.where(np.isnan(values), 0, np.searchsorted(edges, values) + 1)
    return codes
