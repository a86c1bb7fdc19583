"""Datasets and models for the tests of the core, made without an estimator."""

import numpy as np

from fastmargin._data.dataset import Dataset
from fastmargin._data.schema import Kind, Schema
from fastmargin._kernels.runtime.cluster import LOCAL
from fastmargin._model.link import Link
from fastmargin._model.model import Model


def schema_of(n_columns, names=None, labels=None):
    """`labels` maps each categorical column to its labels."""
    labels = labels or {}
    kinds = [Kind.CATEGORY if j in labels else Kind.NUMBER for j in range(n_columns)]
    return Schema(n_columns, names, np.array(kinds, np.uint8), tuple(labels.values()))


def binned_dataset(bins, codes, targets, n_classes=None):
    classes = np.arange(n_classes) if n_classes else None
    schema = schema_of(int(bins.columns.max()) + 1)
    return Dataset(schema, bins, codes, targets, classes, None, False, LOCAL, None)


def bare_model(ensemble, names=None, labels=None):
    schema = schema_of(ensemble.n_columns, names, labels)
    return Model(schema, ensemble, Link(), ensemble.n_outputs)
