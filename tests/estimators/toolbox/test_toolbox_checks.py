import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_limits

from fastmargin import (
    DensityClassifier,
    KernelMarginClassifier,
    LinearMarginClassifier,
    MinimumCostClassifier,
)

# The checks compare weighted and repeated rows to seven digits, hence the tight tolerances.
ESTIMATORS = [
    LinearMarginClassifier(),
    LinearMarginClassifier("hinge", tol=1e-11),
    KernelMarginClassifier(),
    KernelMarginClassifier("hinge", tol=1e-11),
    *(DensityClassifier(name) for name in ("gaussian", "mixture", "kernel", "histogram")),
    MinimumCostClassifier(LogisticRegression()),
]


@pytest.fixture(autouse=True, scope="module")
def one_blas_thread():
    with threadpool_limits(1):
        yield


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks(ESTIMATORS)
def test_scikit_learn_checks(estimator, check):
    check(estimator)
