import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import multivariate_normal
from sklearn.datasets import load_iris
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KernelDensity
from sklearn.preprocessing import scale

from fastmargin import DensityClassifier

X, y = load_iris(return_X_y=True)
DENSITIES = ["gaussian", "mixture", "kernel", "histogram"]


def test_gaussian_is_bayes_rule_over_normal_densities():
    priors = np.array([0.2, 0.7, 0.1])
    normals = [
        multivariate_normal(X[y == k].mean(0), np.cov(X[y == k].T, ddof=0)) for k in range(3)
    ]
    expected = softmax(np.column_stack([n.logpdf(X) for n in normals]) + np.log(priors), axis=1)
    model = DensityClassifier(smoothing=1e-12, priors=priors).fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X), expected, atol=1e-8)


def test_naive_gaussian_is_naive_bayes():
    model, peer = DensityClassifier(naive=True, smoothing=1e-12), GaussianNB(var_smoothing=0)
    np.testing.assert_allclose(
        model.fit(X, y).predict_proba(X), peer.fit(X, y).predict_proba(X), atol=1e-8
    )


def test_kernel_matches_scikit_learns_density():
    Z = scale(X)
    logs = [KernelDensity(bandwidth=0.7).fit(Z[y == k]).score_samples(Z) for k in range(3)]
    model = DensityClassifier("kernel", bandwidth=0.7).fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X), softmax(logs, axis=0).T, atol=1e-7)


def test_histogram_counts_and_falls_back_on_the_priors_in_an_empty_bin():
    model = DensityClassifier("histogram", n_bins=3, smoothing=1e-9)
    model.fit([[0], [0.1], [0.2], [3], [2.9]], [0, 0, 1, 1, 1])
    np.testing.assert_allclose(
        model.predict_proba([[-5], [1.5], [3]])[:, 1], [1 / 3, 0.6, 1], atol=1e-6
    )


@pytest.mark.parametrize("density", DENSITIES[1:])
def test_joint_densities_learn_exclusive_or(density):
    rng = np.random.default_rng(0)
    corners = rng.integers(0, 2, (800, 2))
    points, labels = corners + rng.normal(0, 0.12, (800, 2)), corners.sum(axis=1) % 2
    for naive, least, most in [(False, 0.97, 1), (True, 0.3, 0.7)]:
        model = DensityClassifier(density, naive=naive).fit(points[:500], labels[:500])
        assert least <= model.score(points[500:], labels[500:]) <= most


@pytest.mark.parametrize("density", DENSITIES)
def test_units_constant_features_and_far_rows_do_no_harm(density):
    wide = np.column_stack([X * 2.0**-600, np.ones(len(X))])
    model = DensityClassifier(density).fit(wide, y)
    assert model.score(wide, y) > 0.9
    np.testing.assert_allclose(model.predict_proba(np.full((1, 5), 1e100)).sum(), 1)


def test_priors_are_checked():
    with pytest.raises(ValueError, match="priors must be 3 probabilities"):
        DensityClassifier(priors=[0.5, 0.5]).fit(X, y)
