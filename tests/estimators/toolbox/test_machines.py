import numpy as np
import pytest
import scipy.sparse as sp
from scipy.optimize import linprog, minimize
from scipy.special import expit
from sklearn.datasets import load_breast_cancer, load_iris, load_wine, make_moons
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics.pairwise import pairwise_kernels, rbf_kernel
from sklearn.preprocessing import scale
from sklearn.svm import SVC, LinearSVC
from threadpoolctl import threadpool_limits

from fastmargin import KernelMarginClassifier, LinearMarginClassifier
from fastmargin._kernels.runtime import memory
from fastmargin.losses import design_loss

pytestmark = pytest.mark.filterwarnings("error", "ignore:'C' was deprecated")

RAW, y = load_breast_cancer(return_X_y=True)
X, SIGNS, ALPHA = scale(RAW), 2 * y - 1, 0.5 / len(y)
LOSSES = ["logistic", "boosting", "exponential", "hinge", "squared_hinge", "squared", "savage"]
LOSSES += ["gaussian", "laplace"]


@pytest.fixture(autouse=True, scope="module")
def one_blas_thread():
    with threadpool_limits(1):
        yield


def objective(ours, model, X=X):
    w = np.ravel(model.coef_)
    penalty = w @ w if ours.penalty == "l2" else np.abs(w).sum()
    return ours.alpha * penalty + ours.loss_.value(SIGNS * model.decision_function(X)).mean()


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.parametrize(
    ("settings", "peer"),
    [
        ({"loss": "hinge"}, SVC(kernel="linear", tol=1e-7)),
        (
            {"loss": "hinge", "fit_intercept": False},
            LinearSVC(loss="hinge", fit_intercept=False, max_iter=10**5, random_state=0),
        ),
        ({"loss": "squared_hinge", "fit_intercept": False}, LinearSVC(fit_intercept=False)),
        ({"loss": "logistic"}, LogisticRegression(tol=1e-8)),
        ({"loss": "squared", "alpha": 2 * ALPHA}, RidgeClassifier()),
    ],
)
def test_objective_matches_scikit_learn(settings, peer, form):
    ours = LinearMarginClassifier(**{"alpha": ALPHA, **settings}).fit(form(X), y)
    assert ours.objective_ == pytest.approx(objective(ours, ours), rel=1e-9)
    assert ours.objective_ == pytest.approx(objective(ours, peer.fit(X, y)), rel=3e-5)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("penalty", ["l2", "l1"])
@pytest.mark.parametrize("loss", LOSSES)
def test_unscaled_features_converge(loss, penalty, form):
    model = LinearMarginClassifier(loss, penalty=penalty).fit(form(RAW), y)
    assert model.objective_ == pytest.approx(objective(model, model, RAW), rel=1e-8)
    assert model.score(RAW, y) > 0.94


@pytest.mark.parametrize("loss", [loss for loss in LOSSES if loss != "hinge"])
def test_l1_meets_the_conditions_of_optimality(loss):
    model = LinearMarginClassifier(loss, penalty="l1", alpha=0.01, tol=1e-11).fit(X, y)
    w = model.coef_[0]
    gradient = (SIGNS * model.loss_.gradient(SIGNS * model.decision_function(X))) @ X / len(y)
    assert 0 < np.count_nonzero(w) < 25
    np.testing.assert_allclose(gradient[w != 0], -0.01 * np.sign(w[w != 0]), atol=1e-5)
    assert np.abs(gradient).max() < 0.01 + 1e-5


@pytest.mark.parametrize("intercept", [True, False])
def test_l1_hinge_matches_the_primal_linear_programme(intercept):
    n, d = X.shape
    signed = SIGNS[:, None] * np.column_stack([X, np.full(n, intercept)])
    costs = np.concatenate([np.tile([*[0.01] * d, 0], 2), np.full(n, 1 / n)])
    least = linprog(costs, np.hstack([-signed, signed, -np.eye(n)]), -np.ones(n))
    model = LinearMarginClassifier("hinge", penalty="l1", alpha=0.01, fit_intercept=intercept)
    assert objective(model.fit(X, y), model) == pytest.approx(least.fun, rel=1e-7)
    assert np.count_nonzero(model.coef_) == np.count_nonzero(
        least.x[:d] - least.x[d + 1 : 2 * d + 1]
    )


@pytest.mark.parametrize("loss", ["logistic", "hinge", "squared"])
def test_wide_sparse_data_gives_the_solution_of_its_linear_kernel(loss):
    wide = sp.random(200, 6000, density=0.01, format="csr", random_state=0)
    linear = LinearMarginClassifier(loss).fit(wide, y[:200])
    kernel = KernelMarginClassifier(loss, kernel="linear", alpha=1e-3).fit(wide, y[:200])
    assert linear.objective_ == pytest.approx(kernel.objective_, rel=2e-5)
    assert linear.margin_ == pytest.approx(kernel.margin_, rel=1e-2)


@pytest.mark.parametrize("intercept", [True, False])
def test_wide_dense_and_sparse_forms_give_the_same_svm(intercept):
    wide = np.hstack([X, np.random.default_rng(0).normal(size=(len(X), 270))])
    model = LinearMarginClassifier("hinge", alpha=0.05, fit_intercept=intercept)
    dense = objective(model.fit(wide, y), model, wide)
    assert dense == pytest.approx(model.fit(sp.csr_array(wide), y).objective_, rel=2e-5)


def test_a_designed_loss_gives_the_model_of_its_closed_form():
    designed = LinearMarginClassifier(design_loss(inverse_link=expit)).fit(X, y)
    np.testing.assert_allclose(designed.coef_, LinearMarginClassifier().fit(X, y).coef_, atol=1e-3)


@pytest.mark.parametrize("width", [1, 3])
def test_softmax_matches_logistic_regression(width):
    wine, labels = load_wine(return_X_y=True)
    ours = LinearMarginClassifier(alpha=0.01, margin_width=width, tol=1e-10).fit(wine, labels)
    C = 1 / (0.02 * width * len(wine))
    peer = LogisticRegression(C=C, tol=1e-10, solver="newton-cholesky").fit(wine, labels)
    np.testing.assert_allclose(ours.predict_proba(wine), peer.predict_proba(wine), atol=1e-6)


def test_l1_softmax_meets_the_conditions_of_optimality():
    wine, labels = load_wine(return_X_y=True)
    model = LinearMarginClassifier(penalty="l1", alpha=0.02, tol=1e-11).fit(scale(wine), labels)
    gradient = (model.predict_proba(scale(wine)) - np.eye(3)[labels]).T @ scale(wine) / len(wine)
    used = model.coef_ != 0
    np.testing.assert_allclose(gradient[used], -0.02 * np.sign(model.coef_[used]), atol=1e-6)
    assert np.abs(gradient).max() < 0.02 + 1e-6


@pytest.mark.parametrize("machine", [LinearMarginClassifier, KernelMarginClassifier])
@pytest.mark.parametrize("loss", ["hinge", "boosting"])
def test_other_losses_fit_each_class_against_the_rest(machine, loss):
    iris, labels = load_iris(return_X_y=True)
    scores = machine(loss).fit(iris, labels).decision_function(iris)
    alone = machine(loss).fit(iris, labels == 1).decision_function(iris)
    np.testing.assert_allclose(scores[:, 1], alone, atol=1e-7)


@pytest.mark.parametrize("machine", [LinearMarginClassifier, KernelMarginClassifier])
@pytest.mark.parametrize("loss", ["hinge", "logistic", "squared_hinge", "boosting"])
def test_a_class_without_weight_is_never_predicted(machine, loss):
    iris, labels = load_iris(return_X_y=True)
    model = machine(loss).fit(iris, labels, labels != 1)
    assert set(model.predict(iris[labels != 1])) == {0, 2}
    assert len(model.slack_) == len(iris)


@pytest.mark.parametrize(
    "model",
    [
        LinearMarginClassifier("hinge", alpha=0),
        LinearMarginClassifier("hinge", alpha=0, penalty="l1"),
        KernelMarginClassifier("hinge", alpha=0, kernel="linear"),
    ],
)
def test_hard_margin(model):
    points = [[0, 0], [-3, 1], [4, 0], [9, 1]]
    model.fit(points, [0, 0, 1, 1])
    assert model.margin_ == pytest.approx(2, rel=1e-4)
    assert model.support_.tolist() == [0, 2]
    assert model.slack_.max() < 1e-9
    scores = model.decision_function(points)
    with pytest.raises(ValueError, match="can be separated"):
        model.fit([[0, 0, 0], [1, 1, 0], [0, 1, 0], [1, 0, 0]], list("aabb"))
    assert (model.decision_function(points) == scores).all()


def test_a_narrow_hard_margin_matches_a_general_solver():
    signed = SIGNS[:, None] * np.column_stack([X, np.ones(len(X))])
    least = minimize(
        lambda w: (w[:-1] @ w[:-1] * 1e-6, np.append(2e-6 * w[:-1], 0)),
        np.zeros(31),
        jac=True,
        constraints={"type": "ineq", "fun": lambda w: signed @ w - 1, "jac": lambda w: signed},
        options={"ftol": 1e-12, "maxiter": 1000},
    )
    model = LinearMarginClassifier("hinge", alpha=0).fit(X, y)
    assert model.margin_ == pytest.approx(1 / np.linalg.norm(least.x[:-1]), rel=1e-4)


def test_support_vectors_and_slack_match_svc():
    ours = LinearMarginClassifier("hinge", alpha=ALPHA, tol=1e-10).fit(X, y)
    peer = SVC(kernel="linear", tol=1e-8).fit(X, y)
    assert ours.support_.tolist() == sorted(peer.support_)
    np.testing.assert_allclose(
        ours.slack_, (1 - SIGNS * peer.decision_function(X)).clip(0), atol=1e-4
    )


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("kernel", ["rbf", "poly"])
def test_kernel_svm_matches_svc(kernel, form):
    ours = KernelMarginClassifier("hinge", alpha=ALPHA, kernel=kernel, tol=1e-9).fit(form(X), y)
    peer = SVC(kernel=kernel, coef0=1, tol=1e-8).fit(X, y)
    np.testing.assert_allclose(ours.decision_function(X), peer.decision_function(X), atol=1e-4)
    assert ours.support_.tolist() == sorted(peer.support_)


def test_an_ill_conditioned_kernel_svm_converges():
    kernel = KernelMarginClassifier("hinge", alpha=ALPHA, kernel="linear").fit(RAW[:, :8], y)
    linear = LinearMarginClassifier("hinge", alpha=ALPHA).fit(RAW[:, :8], y)
    assert kernel.objective_ == pytest.approx(linear.objective_, rel=1e-4)


def test_squared_loss_solves_the_ls_svm_equations():
    n, K = len(y), rbf_kernel(X)
    system = np.block([[K + 1e-3 * n * np.eye(n), np.ones((n, 1))], [np.ones(n), 0]])
    *coef, intercept = np.linalg.solve(system, np.append(SIGNS, 0))
    model = KernelMarginClassifier("squared", alpha=1e-3).fit(X, y)
    np.testing.assert_allclose(model.decision_function(X), K @ coef + intercept, atol=1e-6)


@pytest.mark.parametrize("loss", ["hinge", "logistic"])
def test_named_callable_and_precomputed_kernels_agree(loss):
    train, weights = slice(200), np.arange(200) % 3
    K = pairwise_kernels(X, X[train], "rbf", gamma=0.1)
    scores = [
        KernelMarginClassifier(loss, kernel=kernel, gamma=0.1, tol=1e-10)
        .fit(data[train], y[train], weights)
        .decision_function(data)
        for kernel, data in [
            ("rbf", X + 1e6),
            (lambda A, B: rbf_kernel(A, B, gamma=0.1), X),
            ("precomputed", K),
        ]
    ]
    np.testing.assert_allclose(scores[1:], [scores[0]] * 2, atol=1e-6)


@pytest.mark.parametrize("loss", ["hinge", "logistic"])
def test_nystrom_approaches_the_exact_objective_from_above(loss):
    moons, labels = make_moons(500, noise=0.3, random_state=0)
    few, many, exact = (
        KernelMarginClassifier(loss, n_components=count).fit(moons, labels)
        for count in (4, 80, None)
    )
    assert len(few.center_indices_) == 4
    assert few.objective_ > 1.01 * exact.objective_
    assert many.objective_ == pytest.approx(exact.objective_, rel=1e-3)


@pytest.mark.parametrize("loss", ["hinge", "logistic"])
def test_an_exact_kernel_too_large_for_memory_is_refused(loss, monkeypatch):
    monkeypatch.setattr(memory, "memory_limit", lambda: 2**30)
    with pytest.raises(MemoryError, match=r"exact kernel on 20,000 rows.*n_components"):
        KernelMarginClassifier(loss, n_components=None).fit(*make_moons(20_000))


@pytest.mark.parametrize("machine", [LinearMarginClassifier, KernelMarginClassifier])
@pytest.mark.parametrize("loss", ["hinge", "logistic"])
def test_stopping_short_warns(machine, loss):
    with pytest.warns(ConvergenceWarning, match="relative gap"):
        assert machine(loss, max_iter=1).fit(RAW, y).gap_ > 1e-5


@pytest.mark.parametrize(
    ("model", "data", "message"),
    [
        (LinearMarginClassifier(alpha=-1), X, "alpha must be"),
        (LinearMarginClassifier(), X * 1e200, "overflow"),
        (LinearMarginClassifier("hinge", cost_matrix=np.eye(2)), X, "needs probabilities"),
        (LinearMarginClassifier(cost_matrix=np.eye(3)), X, "each of the 2 classes"),
        (KernelMarginClassifier(kernel=lambda A, B: 1.0), X, "must have the shape"),
        (KernelMarginClassifier(kernel=lambda A, B: -A @ B.T), X, "positive semi-definite"),
        (KernelMarginClassifier(kernel="poly", gamma=1, degree=999), X, "NaN or infinity"),
        (KernelMarginClassifier(kernel="precomputed"), X, "square"),
        (KernelMarginClassifier(kernel="precomputed"), np.triu(X @ X.T), "symmetric"),
    ],
)
def test_bad_input_is_refused(model, data, message):
    with pytest.raises(ValueError, match=message):
        model.fit(data, y)
