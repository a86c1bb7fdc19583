"""Scripts written for LightGBM. test_scripts.py says what their results mean."""

import pickle

import lightgbm as lgb
import numpy as np
import optuna
import scipy.sparse
from reference.customers import NUMBERS, customers
from scipy.special import expit
from sklearn import metrics
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_diabetes, load_digits
from sklearn.model_selection import GridSearchCV, cross_val_score, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

QUIET = {"verbose": -1, "n_jobs": 1}


def defaults_and_attributes():
    (X, y), _, (X_test, y_test) = customers("churn")
    model = lgb.LGBMClassifier(**QUIET).fit(X, np.array(["no", "yes"])[y])
    return {
        "loss": metrics.log_loss(y_test, model.predict_proba(X_test)),
        "predictions": [model.predict(X_test), model.predict_proba(X_test)],
        "scores": [model.predict(X_test, raw_score=True), model.decision_function(X_test)],
        "explanations": [
            model.predict(X[:9], pred_leaf=True),
            model.predict(X[:9], pred_contrib=True),
        ],
        "importances": model.feature_importances_,
        "same counts": [model.n_features_, model.n_features_in_, model.n_classes_, model.n_iter_],
        "same names": [model.classes_, model.feature_name_, model.objective_],
        "same results": [model.best_iteration_, model.best_score_, model.evals_result_],
        "same parameters": dict(sorted(model.get_params().items())),
        "same lack of names": hasattr(model, "feature_names_in_"),
    }


def early_stopping_with_categories():
    (X, y), valid, (X_test, y_test) = customers("churn", categories=True)
    model = lgb.LGBMClassifier(n_estimators=500, learning_rate=0.08, num_leaves=15, **QUIET)
    callbacks = [lgb.early_stopping(15), lgb.log_evaluation(50)]
    model.fit(X, y, eval_set=[(X, y), valid], eval_metric="logloss", callbacks=callbacks)
    curve = model.evals_result_["valid_1"]["binary_logloss"]
    assert model.best_iteration_ == np.argmin(curve) + 1 == len(curve) - 15 == model.n_estimators_
    assert np.isclose(min(curve), metrics.log_loss(valid[1], model.predict_proba(valid[0])))
    return {
        "loss": metrics.log_loss(y_test, model.predict_proba(X_test)),
        "best": [model.best_iteration_, model.best_score_],
        "varies": model.evals_result_,
        "same names": [model.feature_name_, model.feature_names_in_],
    }


def kaggle_parameters_under_their_aliases():
    (X, y), (X_val, y_val), (X_test, y_test) = customers("value")
    model = lgb.LGBMRegressor(
        n_estimators=400,
        feature_fraction=0.8,
        bagging_fraction=0.8,
        bagging_freq=1,
        min_data_in_leaf=40,
        lambda_l1=0.5,
        lambda_l2=5,
        max_depth=4,
        metric="rmse",
        early_stopping_rounds=20,
        seed=3,
        force_col_wise=True,
        **QUIET,
    )
    model.fit(X, y, eval_X=X_val, eval_y=y_val, eval_names=["holdout"], eval_metric=["l1"])
    return {
        "loss": metrics.mean_squared_error(y_test, model.predict(X_test)),
        "early loss": metrics.mean_squared_error(y_test, model.predict(X_test, num_iteration=10)),
        "varies": model.evals_result_,
    }


def imbalanced_classes():
    (X, y), valid, (X_test, y_test) = customers("fraud")
    found = {}
    for name, value in [
        ("class_weight", "balanced"),
        ("is_unbalance", True),
        ("scale_pos_weight", 4),
    ]:
        model = lgb.LGBMClassifier(n_estimators=25, num_leaves=8, **{name: value}, **QUIET)
        model.fit(X, y, eval_set=[valid])
        reported = model.best_score_["valid_0"]["binary_logloss"]
        assert np.isclose(reported, metrics.log_loss(valid[1], model.predict_proba(valid[0])))
        chances = model.predict_proba(X_test)[:, 1]
        found[f"{name} loss"] = metrics.log_loss(y_test, chances)
        found[f"{name} recall loss"] = -np.log(chances[y_test == 1]).mean()
    return found


def constraints():
    (X, y), _, (X_test, y_test) = customers("value")
    model = lgb.LGBMRegressor(
        monotone_constraints=[1, 0, -1, 0, 0, 0],
        interaction_constraints=[[0], [1, 2], [3, 4]],
        num_leaves=8,
        **QUIET,
    ).fit(X, y)
    assert (model.predict(X_test + np.eye(6)[0] * 5) >= model.predict(X_test)).all()
    return {
        "loss": metrics.mean_squared_error(y_test, model.predict(X_test)),
        "same unused columns": model.feature_importances_ == 0,
    }


def custom_objective_and_metric():
    def asymmetric(y_true, y_pred):
        factor = np.where(y_pred < y_true, 3.0, 1.0)
        return factor * (y_pred - y_true), factor

    def cost(y_true, y_pred):
        return "cost", float(np.mean(asymmetric(y_true, y_pred)[0] * (y_pred - y_true))), False

    (X, y), valid, (X_test, y_test) = customers("value")
    model = lgb.LGBMRegressor(objective=asymmetric, n_estimators=60, num_leaves=12, **QUIET)
    model.fit(X, y, eval_set=[valid], eval_metric=cost)
    return {"loss": cost(y_test, model.predict(X_test))[1], "history": model.evals_result_}


def many_classes():
    (X, y), valid, (X_test, y_test) = customers("segment", categories=True)
    model = lgb.LGBMClassifier(n_estimators=30, num_leaves=8, importance_type="gain", **QUIET)
    model.fit(X, y, eval_set=valid, eval_metric="error")
    return {
        "loss": metrics.log_loss(y_test, model.predict_proba(X_test)),
        "history": model.evals_result_,
        "explanations": [
            model.predict(X[:9], pred_leaf=True),
            model.predict(X[:9], pred_contrib=True),
        ],
        "importances": model.feature_importances_,
        "same trees": [model.booster_.num_trees(), model.booster_.num_model_per_iteration()],
    }


def real_data():
    X, X_test, y, y_test = train_test_split(*load_digits(return_X_y=True), random_state=0)
    digits = lgb.LGBMClassifier(n_estimators=10, num_leaves=6, **QUIET).fit(X, y)
    regressor = lgb.LGBMRegressor(n_estimators=40, num_leaves=4, **QUIET)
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
        ("regression_l1", "value", metrics.mean_absolute_error),
        ("huber", "value", metrics.mean_absolute_error),
        ("fair", "cost", metrics.mean_absolute_error),
        ("mape", "value", lambda y, p: np.mean(abs(y - p) / np.maximum(abs(y), 1))),
        ("quantile", "value", lambda y, p: metrics.mean_pinball_loss(y, p, alpha=0.9)),
        ("poisson", "claims", metrics.mean_poisson_deviance),
        ("gamma", "cost", metrics.mean_gamma_deviance),
        ("tweedie", "claims", lambda y, p: metrics.mean_tweedie_deviance(y, p, power=1.5)),
        ("cross_entropy", "share", metrics.mean_squared_error),
    ]:
        (X, y), valid, (X_test, y_test) = customers(target)
        model = lgb.LGBMRegressor(objective=objective, n_estimators=40, num_leaves=8, **QUIET)
        found[objective] = model.fit(X, y, eval_set=[valid]).evals_result_
        found[f"{objective} loss"] = loss(y_test, model.predict(X_test))
    return found


def grid_search_over_a_sparse_pipeline():
    (X, y), _, (X_test, y_test) = customers("churn", categories=True)
    encoder = make_column_transformer(
        (OneHotEncoder(), ["region", "plan"]), remainder="passthrough", sparse_threshold=1
    )
    pipeline = make_pipeline(encoder, lgb.LGBMClassifier(n_estimators=30, **QUIET))
    grid = {"lgbmclassifier__num_leaves": [2, 12], "lgbmclassifier__max_bin": [63]}
    search = GridSearchCV(pipeline, grid, cv=2, scoring="neg_log_loss").fit(X, y)
    encoded = scipy.sparse.csr_matrix(search.best_estimator_[0].transform(X[:5]))
    return {
        "loss": metrics.log_loss(y_test, search.predict_proba(X_test)),
        "same choice": search.best_params_,
        "explanations": search.best_estimator_[1].predict(encoded, pred_contrib=True),
    }


def calibration():
    (X, y), _, (X_test, y_test) = customers("fraud")
    model = lgb.LGBMClassifier(n_estimators=30, num_leaves=8, class_weight={0: 1, 1: 5}, **QUIET)
    calibrated = CalibratedClassifierCV(model, cv=3).fit(X, y)
    return {"loss": metrics.log_loss(y_test, calibrated.predict_proba(X_test))}


def optuna_with_pruning():
    (X, y), valid, (X_test, y_test) = customers("churn")

    def objective(trial):
        def report(env):
            _, _, value, _ = env.evaluation_result_list[0]
            trial.report(value, env.iteration)
            if env.iteration == 20 and trial.should_prune():
                raise optuna.TrialPruned

        model = lgb.LGBMClassifier(
            n_estimators=40,
            learning_rate=trial.suggest_float("learning_rate", 0.01, 0.2, log=True),
            num_leaves=trial.suggest_int("num_leaves", 4, 16),
            reg_lambda=trial.suggest_float("reg_lambda", 0.1, 30, log=True),
            **QUIET,
        )
        return model.fit(X, y, eval_set=[valid], callbacks=[report]).best_score_["valid_0"][
            "binary_logloss"
        ]

    pruner = optuna.pruners.MedianPruner(n_startup_trials=2)
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0), pruner=pruner)
    study.optimize(objective, n_trials=6)
    best = lgb.LGBMClassifier(n_estimators=40, **study.best_params, **QUIET).fit(X, y)
    return {
        "loss": metrics.log_loss(y_test, best.predict_proba(X_test)),
        "same fates": [trial.state.name for trial in study.trials],
    }


def pickle_save_and_continue():
    (X, y), _, (X_test, y_test) = customers("churn", categories=True)
    model = lgb.LGBMClassifier(n_estimators=15, num_leaves=8, **QUIET).fit(X, y)
    chances = model.predict_proba(X_test)[:, 1]
    assert np.array_equal(pickle.loads(pickle.dumps(model)).predict_proba(X_test)[:, 1], chances)
    model.booster_.save_model("model.txt")
    loaded = lgb.Booster(model_file="model.txt")
    assert np.allclose(loaded.predict(X_test), chances, rtol=1e-9)
    found = {"same names": loaded.feature_name()}
    for name, earlier in {"file": "model.txt", "model": model}.items():
        longer = lgb.LGBMClassifier(n_estimators=15, num_leaves=8, **QUIET)
        longer.fit(X, y, init_model=earlier)
        found[f"{name} loss"] = metrics.log_loss(y_test, longer.predict_proba(X_test))
        found[f"same rounds from {name}"] = longer.booster_.current_iteration()
    return found


def dataset_and_train():
    def error(predictions, dataset):
        return "error", np.mean((predictions > 0.5) != dataset.get_label()), False

    def as_codes(X):
        return X.assign(region=X["region"].cat.codes, plan=X["plan"].cat.codes).to_numpy()

    (X, y), (X_val, y_val), (X_test, y_test) = customers("churn", categories=True)
    names = list(X.columns)
    train = lgb.Dataset(as_codes(X), y, feature_name=names, categorical_feature=["region", "plan"])
    valid, history = lgb.Dataset(as_codes(X_val), y_val, reference=train), {}
    params = {"objective": "binary", "metric": "binary_logloss,auc", "num_leaves": 8, **QUIET}
    callbacks = [lgb.early_stopping(10, first_metric_only=True), lgb.record_evaluation(history)]
    booster = lgb.train(
        params, train, 300, [valid, train], ["valid", "train"], error, callbacks=callbacks
    )
    chances = booster.predict(as_codes(X_test), num_iteration=booster.best_iteration)
    root = booster.dump_model()["tree_info"][0]["tree_structure"]
    return {
        "loss": metrics.log_loss(y_test, chances),
        "varies": history,
        "best": [booster.best_iteration, booster.best_score],
        "importances": [booster.feature_importance(), booster.feature_importance("gain")],
        "trees": booster.trees_to_dataframe(),
        "same first split": [list(root), root["split_feature"], root["internal_count"]],
        "same sizes": [train.num_data(), train.num_feature(), booster.feature_name()],
    }


def cross_validation():
    (X, y), _, (X_test, y_test) = customers("churn")
    params = {"objective": "binary", "num_leaves": 8, "learning_rate": 0.2, **QUIET}
    callbacks = [lgb.early_stopping(5), lgb.log_evaluation(10)]
    results = lgb.cv(
        params, lgb.Dataset(X, y), 200, nfold=3, callbacks=callbacks, return_cvbooster=True
    )
    folds = results.pop("cvbooster")
    assert folds.best_iteration == len(results["valid binary_logloss-mean"]) < 200
    (X, y), _, _ = customers("value")
    plain = lgb.cv(
        QUIET, lgb.Dataset(X, y), 5, stratified=False, metrics="mae", eval_train_metric=True
    )
    return {
        "cv loss": results["valid binary_logloss-mean"][-1],
        "loss": metrics.log_loss(y_test, np.mean(folds.predict(X_test), axis=0)),
        "varies": results,
        "regression": plain,
        "regression loss": plain["valid l1-mean"][-1],
    }


def weights_and_initial_scores():
    (X, y), (X_val, y_val), (X_test, y_test) = customers("churn")
    weight, prior = np.arange(len(y)) % 3, lambda X: (X[:, 0] - 40) / 10
    model = lgb.LGBMClassifier(n_estimators=30, num_leaves=8, **QUIET).fit(
        X,
        y,
        sample_weight=weight,
        init_score=prior(X),
        eval_set=[(X, y), (X_val, y_val)],
        eval_init_score=[prior(X), prior(X_val)],
        feature_name=NUMBERS,
    )
    chances = expit(prior(X_test) + model.predict(X_test, raw_score=True))
    return {
        "loss": metrics.log_loss(y_test, chances),
        "training loss": model.best_score_["training"]["binary_logloss"],
        "validation loss": model.best_score_["valid_1"]["binary_logloss"],
    }
