"""SHAP values restated from a margin loss's raw scores to log-odds."""

from typing import Any

import numpy as np
import scipy.sparse
from scipy.special import logit

from fastmargin._model.link import MARGIN, SIGMOIDS, Link

_CERTAIN = 1e-15  # from 0 and 1, where the log-odds would be infinite
_TOO_NEAR = 1e-6  # for the slope between two scores


def require_log_odds(link: Link) -> None:
    if link.kind not in (MARGIN, SIGMOIDS) or not link.has_probabilities:
        raise ValueError("log_odds needs a boosted model whose loss gives probabilities.")


def in_log_odds(values: np.ndarray, link: Link) -> np.ndarray:
    """Contributions or interactions, as (rows, outputs, ...) with the expected score last."""
    flat = values.reshape(*values.shape[:2], np.prod(values.shape[2:]))
    slopes, expected = _restated(flat.sum(axis=2), flat[..., -1], link)
    flat *= slopes[..., np.newaxis]
    flat[..., -1] = expected
    return flat.reshape(values.shape)


def sparse_in_log_odds(values: Any, link: Link) -> scipy.sparse.csr_array:
    """One output's contributions."""
    slopes, expected = _restated(values.sum(axis=1), values[:, [-1]].toarray()[:, 0], link)
    parts = values[:, :-1] * slopes[:, np.newaxis], scipy.sparse.csr_array(expected[:, np.newaxis])
    return scipy.sparse.csr_array(scipy.sparse.hstack(parts))


def _restated(
    scores: np.ndarray, expected: np.ndarray, link: Link
) -> tuple[np.ndarray, np.ndarray]:
    """The log-odds for each unit of score on the way to a row's, and those where it sets out."""
    if (rate := link.sigmoid_rate) is not None:
        return np.full(scores.shape, rate), expected * rate

    def log_odds(at: np.ndarray) -> np.ndarray:
        return logit(np.clip(link.loss.inverse_link(at), _CERTAIN, 1 - _CERTAIN))

    scores = np.where(abs(scores - expected) < _TOO_NEAR, expected + _TOO_NEAR, scores)
    return (log_odds(scores) - log_odds(expected)) / (scores - expected), log_odds(expected)
