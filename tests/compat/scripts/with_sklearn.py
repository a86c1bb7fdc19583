"""Scripts written for HistGradientBoosting. test_scripts.py says what their results mean."""

import pickle

import numpy as np
import optuna
from reference.customers import NUMBERS, customers
from sklearn import metrics
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_diabetes, load_digits
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.model_selection import GridSearchCV, cross_val_score, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder

SMALL = {"max_iter": 30, "max_leaf_nodes": 8}


def _attributes(model):
    names = [name for name in dir(model) if name.endswith("_") and not name.startswith("_")]
    return {name: getattr(model, name) for name in names}


def defaults_and_attributes():
    (X, y), _, (X_test, y_test) = customers("churn")
    model = HistGradientBoostingClassifier().fit(X, np.array(["no", "yes"])[y])
    methods = ("predict", "predict_proba", "decision_function")
    return {
        "loss": metrics.log_loss(y_test, model.predict_proba(X_test)),
        "predictions": [getattr(model, name)(X[:9]) for name in methods],
        "stages": [list(getattr(model, f"staged_{name}")(X[:9])) for name in methods],
        "same attributes": _attributes(model),
        "same parameters": model.get_params(),
    }


def early_stopping_with_categories():
    (X, y), _, (X_test, y_test) = customers("churn", categories=True)
    model = HistGradientBoostingClassifier(
        max_iter=300, max_leaf_nodes=8, early_stopping=True, validation_fraction=0.3, random_state=0
    ).fit(X, y)
    assert len(model.validation_score_) == len(model.train_score_) == model.n_iter_ + 1 < 300
    return {
        "loss": metrics.log_loss(y_test, model.predict_proba(X_test)),
        "validation loss": -model.validation_score_[-1],
        "varies": _attributes(model),
        "same columns": [model.is_categorical_, model.feature_names_in_],
    }


def stops_by_itself_on_large_data():
    parts = customers("value")
    X, y = (np.concatenate([*values, values[0][:1]]) for values in zip(*parts, strict=True))
    model = HistGradientBoostingRegressor(learning_rate=0.3, max_leaf_nodes=8, random_state=1).fit(
        X, y
    )
    return {
        "loss": -model.validation_score_[-1],
        "same start": [model.train_score_[0].round(9), model.validation_score_[0].round(9)],
        "same decision": [model.do_early_stopping_, model.n_iter_ < 100],
    }


def own_validation_data_and_scorers():
    (X, y), (X_val, y_val), (X_test, y_test) = customers("churn")
    brier = metrics.make_scorer(
        metrics.brier_score_loss, greater_is_better=False, response_method="predict_proba"
    )
    found = {}
    for name, scoring in {"auc": "roc_auc", "brier": brier, "accuracy": None}.items():
        model = HistGradientBoostingClassifier(early_stopping=True, scoring=scoring, **SMALL)
        model.fit(X, y, X_val=X_val, y_val=y_val)
        last = metrics.check_scoring(model, scoring)(model, X_val, y_val)
        assert np.isclose(model.validation_score_[-1], last)
        found[f"{name} loss"] = metrics.log_loss(y_test, model.predict_proba(X_test))
    return found


def class_and_sample_weights():
    (X, y), _, (X_test, y_test) = customers("fraud")
    model = HistGradientBoostingClassifier(class_weight="balanced", **SMALL)
    chances = model.fit(X, y, sample_weight=1 + np.arange(len(y)) % 2).predict_proba(X_test)[:, 1]
    return {
        "loss": metrics.log_loss(y_test, chances),
        "recall loss": -np.log(chances[y_test == 1]).mean(),
    }


def constraints_and_inspection():
    (X, y), _, (X_test, y_test) = customers("value", categories=True)
    X, X_test = X[NUMBERS], X_test[NUMBERS]
    model = HistGradientBoostingRegressor(
        monotonic_cst={"age": 1, "visits": -1},
        interaction_cst=[{3, 4}],
        max_features=0.8,
        random_state=0,
        max_iter=60,
        max_leaf_nodes=8,
    ).fit(X, y)
    curve = partial_dependence(model, X[:200], ["age"], grid_resolution=8)["average"]
    assert (np.diff(curve) >= 0).all()
    importances = permutation_importance(model, X, y, n_repeats=1, random_state=0).importances_mean
    return {
        "loss": metrics.mean_squared_error(y_test, model.predict(X_test)),
        "curve": curve,
        "same leader": importances.argmax(),
    }


def many_classes_and_real_data():
    X, X_test, y, y_test = train_test_split(*load_digits(return_X_y=True), random_state=0)
    digits = HistGradientBoostingClassifier(max_iter=8, max_leaf_nodes=6).fit(X, y)
    regressor = HistGradientBoostingRegressor(max_iter=40, max_leaf_nodes=4)
    errors = cross_val_score(
        regressor, *load_diabetes(return_X_y=True), scoring="neg_mean_squared_error"
    )
    return {
        "digits loss": metrics.log_loss(y_test, digits.predict_proba(X_test)),
        "diabetes loss": -errors.mean(),
        "scores": digits.decision_function(X_test),
        "same attributes": _attributes(digits),
    }


def regression_losses():
    found = {}
    for name, target, loss in [
        ("absolute_error", "value", metrics.mean_absolute_error),
        ("quantile", "value", lambda y, p: metrics.mean_pinball_loss(y, p, alpha=0.8)),
        ("poisson", "claims", metrics.mean_poisson_deviance),
        ("gamma", "cost", metrics.mean_gamma_deviance),
    ]:
        (X, y), _, (X_test, y_test) = customers(target)
        model = HistGradientBoostingRegressor(
            name, quantile=0.8, early_stopping=True, validation_fraction=None, **SMALL
        ).fit(X, y)
        found[f"{name} loss"] = loss(y_test, model.predict(X_test))
        found[f"same {name} start"] = model.train_score_[0].round(4)
    return found


def grid_search_over_a_pipeline():
    (X, y), _, (X_test, y_test) = customers("churn", categories=True)
    encoder = make_column_transformer(
        (OrdinalEncoder(), ["region", "plan"]), remainder="passthrough"
    )
    pipeline = make_pipeline(
        encoder, HistGradientBoostingClassifier(categorical_features=[0, 1], **SMALL)
    )
    grid = {"histgradientboostingclassifier__max_depth": [1, 4]}
    search = GridSearchCV(pipeline, grid, cv=2, scoring="neg_log_loss").fit(X, y)
    return {
        "loss": metrics.log_loss(y_test, search.predict_proba(X_test)),
        "same choice": search.best_params_,
    }


def calibration():
    (X, y), _, (X_test, y_test) = customers("fraud")
    model = HistGradientBoostingClassifier(class_weight={0: 1, 1: 5}, **SMALL)
    calibrated = CalibratedClassifierCV(model, cv=3).fit(X, y)
    return {"loss": metrics.log_loss(y_test, calibrated.predict_proba(X_test))}


def optuna_search():
    (X, y), (X_val, y_val), (X_test, y_test) = customers("value")

    def objective(trial):
        model = HistGradientBoostingRegressor(
            learning_rate=trial.suggest_float("learning_rate", 0.02, 0.3, log=True),
            l2_regularization=trial.suggest_float("l2_regularization", 0.1, 30, log=True),
            **SMALL,
        )
        return metrics.mean_squared_error(y_val, model.fit(X, y).predict(X_val))

    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
    study.optimize(objective, n_trials=4)
    best = HistGradientBoostingRegressor(**study.best_params, **SMALL).fit(X, y)
    return {"loss": metrics.mean_squared_error(y_test, best.predict(X_test))}


def pickle_and_warm_start():
    (X, y), _, (X_test, y_test) = customers("value")
    model = HistGradientBoostingRegressor(
        warm_start=True, early_stopping=True, random_state=0, **SMALL
    )
    before = model.fit(X, y).predict(X_test)
    model = pickle.loads(pickle.dumps(model)).set_params(max_iter=40).fit(X, y)
    assert np.allclose(list(model.staged_predict(X_test))[29], before)
    return {
        "loss": metrics.mean_squared_error(y_test, model.predict(X_test)),
        "attributes": _attributes(model),
    }
