"""Scripts written for XGBoost. test_scripts.py says what their results mean."""

import json
import pickle

import numpy as np
import optuna
import scipy.sparse
import xgboost as xgb
from reference.customers import customers
from sklearn import metrics
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_diabetes, load_digits
from sklearn.model_selection import GridSearchCV, cross_val_score, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

SMALL = {"n_estimators": 30, "max_depth": 3, "learning_rate": 0.2}


def defaults_and_attributes():
    (X, y), _, (X_test, y_test) = customers("churn")
    model = xgb.XGBClassifier().fit(X, y)
    return {
        "loss": metrics.log_loss(y_test, model.predict_proba(X_test)),
        "predictions": [model.predict(X_test), model.predict_proba(X_test)],
        "scores": [model.predict(X_test, output_margin=True), model.apply(X_test)],
        "attributes": [model.feature_importances_, model.intercept_],
        "same counts": [model.n_features_in_, model.n_classes_, model.classes_],
        "same parameters": dict(sorted(model.get_params().items())),
        "same lacks": [hasattr(model, name) for name in ("best_iteration", "feature_names_in_")],
    }


def early_stopping_with_categories():
    (X, y), valid, (X_test, y_test) = customers("churn", categories=True)
    model = xgb.XGBClassifier(
        n_estimators=500,
        learning_rate=0.1,
        max_depth=3,
        enable_categorical=True,
        tree_method="hist",
        eval_metric=["auc", "logloss"],
        early_stopping_rounds=15,
    ).fit(X, y, eval_set=[(X, y), valid], verbose=50)
    curve = model.evals_result()["validation_1"]["logloss"]
    assert model.best_iteration == np.argmin(curve) == len(curve) - 16
    assert model.get_booster().num_boosted_rounds() == len(curve)
    assert np.isclose(model.best_score, metrics.log_loss(valid[1], model.predict_proba(valid[0])))
    return {
        "loss": metrics.log_loss(y_test, model.predict_proba(X_test)),
        "best": [model.best_iteration, model.best_score],
        "varies": model.evals_result(),
        "same names": [model.feature_names_in_, model.get_booster().feature_names],
    }


def kaggle_parameters():
    (X, y), valid, (X_test, y_test) = customers("value")
    model = xgb.XGBRegressor(
        n_estimators=400,
        eta=0.08,
        max_depth=4,
        min_child_weight=10,
        gamma=1,
        subsample=0.8,
        colsample_bytree=0.9,
        colsample_bylevel=0.9,
        alpha=0.5,
        reg_lambda=5,
        seed=3,
        device="cpu",
        verbosity=0,
        callbacks=[xgb.callback.EarlyStopping(rounds=20, save_best=True)],
    ).fit(X, y, eval_set=[valid], verbose=False)
    assert model.get_booster().num_boosted_rounds() == model.best_iteration + 1
    return {
        "loss": metrics.mean_squared_error(y_test, model.predict(X_test)),
        "early loss": metrics.mean_squared_error(
            y_test, model.predict(X_test, iteration_range=(0, 40))
        ),
    }


def imbalanced_classes():
    (X, y), valid, (X_test, y_test) = customers("fraud")
    model = xgb.XGBClassifier(scale_pos_weight=4, max_delta_step=1, **SMALL)
    model.fit(X, y, eval_set=[valid], verbose=False)
    reported = model.evals_result()["validation_0"]["logloss"][-1]
    assert np.isclose(reported, metrics.log_loss(valid[1], model.predict_proba(valid[0])))
    chances = model.predict_proba(X_test)[:, 1]
    return {
        "loss": metrics.log_loss(y_test, chances),
        "recall loss": -np.log(chances[y_test == 1]).mean(),
    }


def constraints():
    (X, y), _, (X_test, y_test) = customers("value")
    model = xgb.XGBRegressor(
        monotone_constraints="(1,0,-1)",
        interaction_constraints="[[1, 2], [3, 4]]",
        grow_policy="lossguide",
        max_leaves=8,
        learning_rate=0.1,
    ).fit(X, y)
    assert (model.predict(X_test + np.eye(6)[0] * 5) >= model.predict(X_test)).all()
    return {"loss": metrics.mean_squared_error(y_test, model.predict(X_test))}


def custom_objective_and_metric():
    def asymmetric(y_true, y_pred):
        factor = np.where(y_pred < y_true, 3.0, 1.0)
        return factor * (y_pred - y_true), factor

    def cost(y_true, y_pred):
        return np.mean(asymmetric(y_true, y_pred)[0] * (y_pred - y_true))

    (X, y), valid, (X_test, y_test) = customers("value")
    model = xgb.XGBRegressor(objective=asymmetric, eval_metric=cost, **SMALL)
    model.fit(X, y, eval_set=[valid], verbose=False)
    return {
        "loss": cost(y_test, model.predict(X_test)),
        "history": model.evals_result(),
        "same start": model.intercept_,
    }


def many_classes():
    (X, y), valid, (X_test, y_test) = customers("segment")
    found = {}
    for objective in ("binary:logistic", "multi:softmax"):
        model = xgb.XGBClassifier(objective=objective, eval_metric=["merror", "mlogloss"], **SMALL)
        model.fit(X, y, eval_set=[valid], verbose=False)
        found[f"{objective} loss"] = metrics.log_loss(y_test, model.predict_proba(X_test))
        found[objective] = [model.evals_result(), model.predict_proba(X), model.apply(X)]
    contributions = model.get_booster().predict(xgb.DMatrix(X[:9]), pred_contribs=True)
    return found | {"contributions": contributions, "intercept": model.intercept_}


def real_data():
    X, X_test, y, y_test = train_test_split(*load_digits(return_X_y=True), random_state=0)
    digits = xgb.XGBClassifier(n_estimators=10, max_depth=3).fit(X, y)
    regressor = xgb.XGBRegressor(n_estimators=40, max_depth=2, learning_rate=0.1)
    errors = cross_val_score(
        regressor, *load_diabetes(return_X_y=True), scoring="neg_mean_squared_error"
    )
    return {
        "digits loss": metrics.log_loss(y_test, digits.predict_proba(X_test)),
        "diabetes loss": -errors.mean(),
    }


def regression_objectives():
    found = {}
    for objective, target, loss in [
        ("reg:absoluteerror", "value", metrics.mean_absolute_error),
        ("reg:pseudohubererror", "cost", metrics.mean_absolute_error),
        ("reg:squaredlogerror", "cost", metrics.mean_squared_log_error),
        ("count:poisson", "claims", metrics.mean_poisson_deviance),
        ("reg:gamma", "cost", metrics.mean_gamma_deviance),
        ("reg:tweedie", "claims", lambda y, p: metrics.mean_tweedie_deviance(y, p, power=1.5)),
        ("reg:logistic", "share", metrics.mean_squared_error),
    ]:
        (X, y), valid, (X_test, y_test) = customers(target)
        model = xgb.XGBRegressor(objective=objective, **SMALL)
        found[objective] = model.fit(X, y, eval_set=[valid], verbose=False).evals_result()
        found[f"{objective} loss"] = float(loss(y_test, model.predict(X_test)))
    return found


def several_outputs():
    (X, y), _, (X_test, y_test) = customers("value")
    (_, cost), _, (_, cost_test) = customers("cost")
    bands = xgb.XGBRegressor(
        objective="reg:quantileerror", quantile_alpha=np.array([0.1, 0.9]), **SMALL
    )
    low, high = bands.fit(X, y).predict(X_test).T
    Y, Y_test = np.column_stack([y, cost]), np.column_stack([y_test, cost_test])
    both = xgb.XGBRegressor(**SMALL).fit(X, Y)
    labels = xgb.XGBClassifier(**SMALL).fit(X, Y > [10, 3])
    return {
        "low loss": metrics.mean_pinball_loss(y_test, low, alpha=0.1),
        "high loss": metrics.mean_pinball_loss(y_test, high, alpha=0.9),
        "targets loss": metrics.mean_squared_error(Y_test, both.predict(X_test)),
        "labels loss": np.mean((labels.predict_proba(X_test) - (Y_test > [10, 3])) ** 2),
        "labels": labels.predict(X_test),
    }


def grid_search_over_a_sparse_pipeline():
    (X, y), _, (X_test, y_test) = customers("churn", categories=True)
    encoder = make_column_transformer(
        (OneHotEncoder(), ["region", "plan"]), remainder="passthrough", sparse_threshold=1
    )
    pipeline = make_pipeline(encoder, xgb.XGBClassifier(n_estimators=20, learning_rate=0.15))
    search = GridSearchCV(
        pipeline, {"xgbclassifier__max_depth": [1, 3]}, cv=2, scoring="neg_log_loss"
    )
    return {
        "loss": metrics.log_loss(y_test, search.fit(X, y).predict_proba(X_test)),
        "same choice": search.best_params_,
    }


def calibration():
    (X, y), _, (X_test, y_test) = customers("fraud")
    calibrated = CalibratedClassifierCV(xgb.XGBClassifier(scale_pos_weight=5, **SMALL), cv=3)
    return {"loss": metrics.log_loss(y_test, calibrated.fit(X, y).predict_proba(X_test))}


def optuna_with_pruning():
    (X, y), valid, (X_test, y_test) = customers("churn")

    class Report(xgb.callback.TrainingCallback):
        def __init__(self, trial):
            self.trial = trial

        def after_iteration(self, model, epoch, evals_log):
            self.trial.report(evals_log["validation_0"]["logloss"][-1], epoch)
            if epoch == 20 and self.trial.should_prune():
                raise optuna.TrialPruned
            return False

    def objective(trial):
        model = xgb.XGBClassifier(
            n_estimators=40,
            learning_rate=trial.suggest_float("learning_rate", 0.01, 0.2, log=True),
            max_depth=trial.suggest_int("max_depth", 2, 4),
            reg_lambda=trial.suggest_float("reg_lambda", 0.1, 30, log=True),
            callbacks=[Report(trial)],
        )
        model.fit(X, y, eval_set=[valid], verbose=False)
        return model.evals_result()["validation_0"]["logloss"][-1]

    pruner = optuna.pruners.MedianPruner(n_startup_trials=2)
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0), pruner=pruner)
    study.optimize(objective, n_trials=6)
    best = xgb.XGBClassifier(n_estimators=40, **study.best_params).fit(X, y)
    return {
        "loss": metrics.log_loss(y_test, best.predict_proba(X_test)),
        "same fates": [trial.state.name for trial in study.trials],
    }


def pickle_save_and_continue():
    (X, y), valid, (X_test, y_test) = customers("churn", categories=True)
    options = {"n_estimators": 10, "max_depth": 3, "learning_rate": 0.1, "enable_categorical": True}
    model = xgb.XGBClassifier(early_stopping_rounds=5, **options).fit(X, y, eval_set=[valid])
    model.save_model("model.json")
    loaded = xgb.XGBClassifier()
    loaded.load_model("model.json")
    for copy in (loaded, pickle.loads(pickle.dumps(model))):
        assert np.array_equal(copy.predict_proba(X_test), model.predict_proba(X_test))
    longer = xgb.XGBClassifier(**options).fit(X, y, xgb_model="model.json")
    return {
        "loss": metrics.log_loss(y_test, longer.predict_proba(X_test)),
        "same rounds": [longer.get_booster().num_boosted_rounds(), loaded.best_iteration],
        "same classes": loaded.classes_,
    }


def inspect_the_booster():
    (X, y), _, (X_test, y_test) = customers("value")
    booster = xgb.XGBRegressor(**SMALL).fit(X, y).get_booster()
    matrix = xgb.DMatrix(X_test)
    contributions = booster.predict(matrix, pred_contribs=True)
    assert np.allclose(contributions.sum(axis=1), booster.predict(matrix), atol=1e-4)
    kinds = ("weight", "gain", "cover", "total_gain", "total_cover")
    root = json.loads(booster.get_dump(with_stats=True, dump_format="json")[0])
    return {
        "loss": metrics.mean_squared_error(y_test, booster.inplace_predict(X_test)),
        "sliced loss": metrics.mean_squared_error(y_test, booster[:5].predict(matrix)),
        "importances": [booster.get_score(importance_type=kind)["f0"] for kind in kinds],
        "explanations": [contributions, booster.predict(matrix, pred_leaf=True)],
        "trees": [booster.trees_to_dataframe(), booster.get_dump()],
        "same first split": [list(root), root["split"], round(root["cover"]), round(root["gain"])],
    }


def markers_of_missing_values():
    (X, y), _, (X_test, y_test) = customers("value")
    marked = xgb.XGBRegressor(missing=-999, **SMALL).fit(np.nan_to_num(X, nan=-999), y)
    assert np.array_equal(marked.predict(np.nan_to_num(X_test, nan=-999)), marked.predict(X_test))
    sparse = xgb.XGBRegressor(**SMALL).fit(scipy.sparse.csr_matrix(np.nan_to_num(X)), y)
    return {
        "marked loss": metrics.mean_squared_error(y_test, marked.predict(X_test)),
        "sparse loss": metrics.mean_squared_error(y_test, sparse.predict(X_test)),
    }


def weights_and_margins():
    (X, y), (X_val, y_val), (X_test, y_test) = customers("claims")
    weight, prior = np.arange(len(y)) % 3, lambda X: (X[:, 0] - 40) / 30
    model = xgb.XGBRegressor(objective="count:poisson", **SMALL).fit(
        X,
        y,
        sample_weight=weight,
        base_margin=prior(X),
        eval_set=[(X_val, y_val)],
        base_margin_eval_set=[prior(X_val)],
        verbose=False,
    )
    return {
        "loss": metrics.mean_poisson_deviance(
            y_test, model.predict(X_test, base_margin=prior(X_test))
        ),
        "no margin loss": metrics.mean_poisson_deviance(y_test, model.predict(X_test)),
        "validation loss": model.evals_result()["validation_0"]["poisson-nloglik"][-1],
    }


def dmatrix_and_train():
    def error(predictions, matrix):
        return "mistakes", np.mean((predictions > 0.5) != matrix.get_label())

    train, valid, test = (xgb.DMatrix(X, label=y) for X, y in customers("churn"))
    history = {}
    params = {"objective": "binary:logistic", "eta": 0.1, "max_depth": 3, "nthread": 1}
    booster = xgb.train(
        params, train, 50, evals=[(valid, "valid")], evals_result=history, custom_metric=error
    )
    return {"loss": metrics.log_loss(test.get_label(), booster.predict(test)), "history": history}
