"""Bin codes in plain NumPy."""

import numpy as np


def bin_codes(matrix, bins):
    codes = np.zeros((len(bins.columns), len(matrix)), int)
    for feature, column in enumerate(bins.columns):
        values = matrix[:, column].astype(float)
        edges = bins.upper_edges[bins.offsets[feature] + 1 : bins.offsets[feature + 1]]
        if bins.is_categorical[feature]:
            is_kept = np.isin(values, np.flatnonzero(~np.isnan(edges)))
            codes[feature] = np.where(is_kept, values + 1, 0)
        else:
            if bins.missing == "zero":
                values[abs(values) <= np.float32(1e-35)] = np.nan
            if bins.missing == "none":
                values[np.isnan(values)] = 0
            codes[feature] = np.where(np.isnan(values), 0, np.searchsorted(edges, values) + 1)
    return codes
