"""Each argument of the installed peers is mapped, harmless or refused by name."""

import inspect
import json
import subprocess
import sys
import warnings

import lightgbm
import numpy as np
import pytest
import sklearn.ensemble
import xgboost
from reference.xgboost_models import IS_XGBOOST_3_2

import fastmargin.compat.lightgbm as our_lightgbm
import fastmargin.compat.sklearn as our_sklearn
import fastmargin.compat.xgboost as our_xgboost
from fastmargin.compat.lightgbm import _names as lightgbm_names
from fastmargin.compat.xgboost import _parameters as xgboost_names

MODULES = {"LGBM": (lightgbm, our_lightgbm), "XGB": (xgboost, our_xgboost)}
MODULES["HistGradientBoosting"] = sklearn.ensemble, our_sklearn
CLASSES = [
    tuple(getattr(module, prefix + kind) for module in modules)
    for prefix, modules in MODULES.items()
    for kind in ("Classifier", "Regressor")
]
RANKERS = [(lightgbm.LGBMRanker, our_lightgbm.LGBMRanker)]
METHODS = ["__init__", "fit", "predict", "predict_proba", "decision_function", "apply"]
CALLABLES = [
    *(
        (getattr(a, name), getattr(b, name))
        for a, b in CLASSES + RANKERS
        for name in METHODS
        if hasattr(a, name)
    ),
    *(
        (getattr(lightgbm, name), getattr(our_lightgbm, name))
        for name in ("Dataset", "Booster", "train", "cv", "early_stopping", "log_evaluation")
    ),
    (lightgbm.Booster.predict, our_lightgbm.Booster.predict),
    (xgboost.Booster.predict, our_xgboost.Booster.predict),
    *((getattr(xgboost, n), getattr(our_xgboost, n)) for n in ("XGBModel", "DMatrix", "train")),
    *((getattr(xgboost, n), getattr(our_xgboost, n)) for n in ("cv", "plot_tree", "to_graphviz")),
    *(
        (getattr(xgboost.Booster, name), getattr(our_xgboost.Booster, name))
        for name in ("__init__", "update", "boost", "eval", "eval_set", "set_param", "dump_model")
    ),
]

RNG = np.random.default_rng(0)
X = np.column_stack([RNG.normal(size=(400, 3)), RNG.integers(6, size=400)])
Y = (X[:, 0] * X[:, 1] + X[:, 3] % 2 + RNG.normal(size=400) > 1).astype(int)


def case_name(value):
    return getattr(value, "__qualname__", None)


@pytest.mark.parametrize(("theirs", "ours"), CALLABLES, ids=case_name)
def test_signatures_have_the_peers_names_order_and_defaults(theirs, ours):
    expected, found = (inspect.signature(each).parameters for each in (theirs, ours))
    for position, (name, parameter) in enumerate(expected.items()):
        if IS_XGBOOST_3_2 or name != "enable_categorical":
            np.testing.assert_equal(found[name].default, parameter.default, name)
        if parameter.kind == parameter.POSITIONAL_OR_KEYWORD:
            assert list(found)[position] == name
            assert found[name].kind == parameter.kind


def test_every_lightgbm_parameter_and_alias_has_one_fate():
    aliases = lightgbm.basic._ConfigAliases._get_all_param_aliases()
    tables = (lightgbm_names.DEFAULTS, lightgbm_names.LACKING, lightgbm_names.HARMLESS)
    for main, names in aliases.items():
        assert sum(main in table for table in tables) == 1, main
        assert {lightgbm_names.MAIN_NAMES.get(name, name) for name in names} == {main}


def test_every_xgboost_tree_parameter_is_known_with_its_default():
    config = json.loads(xgboost.XGBRegressor(n_estimators=1).fit(X, Y).get_booster().save_config())
    defaults = {name: default for name, (default, _) in xgboost_names.HONOURED.items()}
    for name, value in config["learner"]["gradient_booster"]["tree_train_param"].items():
        main = xgboost_names.MAIN_NAMES.get(name, name)
        assert main in {*defaults, *xgboost_names.LACKING, *xgboost_names.HARMLESS}
        if isinstance(defaults.get(main), int | float):
            assert defaults[main] == pytest.approx(float(value)), name


class Stop(our_xgboost.callback.TrainingCallback):
    def after_iteration(self, model, epoch, evals_log):
        return True


def logistic(y, scores):
    return 1 / (1 + np.exp(-scores)) - y, np.ones(len(y))


# For each constructor argument, a value other than the default and what it must do. Companions
# are set in the fit that it is compared with too.
CHANGES, HARMLESS, REFUSED = "changes the model", "harmless", "refused"
STOPPING = {"early_stopping": True, "n_iter_no_change": 1, "learning_rate": 1.0, "max_iter": 20}
CATEGORIES = {"feature_types": ["q", "q", "q", "c"]}
FATES = {
    "LGBM": {
        "boosting_type": ("rf", CHANGES, {"colsample_bytree": 0.5}),
        "num_leaves": (3, CHANGES),
        "max_depth": (1, CHANGES),
        "learning_rate": (0.5, CHANGES),
        "n_estimators": (2, CHANGES),
        "subsample_for_bin": (1000, HARMLESS),
        "objective": (logistic, CHANGES),
        "class_weight": ("balanced", CHANGES),
        "min_split_gain": (5.0, CHANGES),
        "min_child_weight": (30.0, CHANGES),
        "min_child_samples": (3, CHANGES),
        "subsample": (0.5, CHANGES, {"subsample_freq": 1}),
        "subsample_freq": (1, CHANGES, {"subsample": 0.5}),
        "colsample_bytree": (0.5, CHANGES),
        "reg_alpha": (1.0, CHANGES),
        "reg_lambda": (1.0, CHANGES),
        "random_state": (np.random.RandomState(1), CHANGES, {"colsample_bytree": 0.5}),
        "n_jobs": (-1, HARMLESS),
        "importance_type": ("gain", HARMLESS),
    },
    "XGB": {
        "objective": (logistic, CHANGES),
        "max_depth": (1, CHANGES),
        "max_leaves": (3, CHANGES),
        "max_bin": (4, CHANGES),
        "grow_policy": ("lossguide", CHANGES, {"max_leaves": 6}),
        "learning_rate": (0.5, CHANGES),
        "n_estimators": (2, CHANGES),
        "verbosity": (2, HARMLESS),
        "booster": ("gblinear", REFUSED),
        "tree_method": ("approx", HARMLESS),
        "n_jobs": (-1, HARMLESS),
        "gamma": (5.0, CHANGES),
        "min_child_weight": (30.0, CHANGES),
        "max_delta_step": (0.1, CHANGES),
        "subsample": (0.5, CHANGES),
        "sampling_method": ("gradient_based", CHANGES, {"subsample": 0.5}),
        "colsample_bytree": (0.5, CHANGES),
        "colsample_bylevel": (0.5, CHANGES),
        "colsample_bynode": (0.5, CHANGES),
        "reg_alpha": (1.0, CHANGES),
        "reg_lambda": (0.0, CHANGES),
        "scale_pos_weight": (2.0, CHANGES),
        "base_score": (0.9, CHANGES),
        "random_state": (-1, CHANGES, {"subsample": 0.5}),
        "missing": (3.0, CHANGES),
        "num_parallel_tree": (2, CHANGES, {"subsample": 0.5}),
        "monotone_constraints": ((1, 1, 1, 1), CHANGES),
        "interaction_constraints": ([[0, 2]], CHANGES),
        "importance_type": ("cover", HARMLESS),
        "device": ("cuda", HARMLESS),
        "validate_parameters": (True, HARMLESS),
        "enable_categorical": (True, HARMLESS),
        "feature_types": (["q", "q", "q", "c"], CHANGES),
        "feature_weights": ([9, 1, 1, 0.1], CHANGES, {"colsample_bynode": 0.5}),
        "max_cat_to_onehot": (50, CHANGES, CATEGORIES),
        "max_cat_threshold": (2, CHANGES, CATEGORIES),
        "multi_strategy": ("multi_output_tree", HARMLESS),
        "eval_metric": ("cer", REFUSED),
        "early_stopping_rounds": (1, CHANGES, {"learning_rate": 1.0}),
        "callbacks": ([Stop()], CHANGES),
    },
    "HistGradientBoosting": {
        "loss": (object(), REFUSED),
        "quantile": (0.9, CHANGES, {"loss": "quantile", "quantile": 0.5}),
        "learning_rate": (0.5, CHANGES),
        "max_iter": (2, CHANGES),
        "max_leaf_nodes": (3, CHANGES),
        "max_depth": (1, CHANGES),
        "min_samples_leaf": (3, CHANGES),
        "l2_regularization": (1.0, CHANGES),
        "max_features": (0.5, CHANGES),
        "max_bins": (4, CHANGES),
        "categorical_features": ([3], CHANGES),
        "monotonic_cst": ([1, 1, 1, 1], CHANGES),
        "interaction_cst": ("no_interactions", CHANGES),
        "warm_start": (True, HARMLESS),
        "early_stopping": (True, CHANGES),
        "scoring": (lambda model, X, y: 0.0, CHANGES, STOPPING | {"learning_rate": 0.1}),
        "validation_fraction": (0.5, CHANGES, STOPPING),
        "n_iter_no_change": (9, CHANGES, STOPPING),
        "tol": (9.0, CHANGES, STOPPING | {"learning_rate": 0.1}),
        "verbose": (1, HARMLESS),
        "random_state": (1, CHANGES, {"max_features": 0.5}),
        "class_weight": ("balanced", CHANGES),
    },
}


def scores_of(cls, parameters):
    is_sklearn = cls.__name__.startswith("Hist")
    model = cls(**{"max_iter" if is_sklearn else "n_estimators": 5, "random_state": 0} | parameters)
    held_out = {"eval_set": [(X[300:], Y[300:])]} if cls.__name__.startswith("XGB") else {}
    model.fit(X[:300], Y[:300], **held_out)
    return getattr(model, "decision_function", getattr(model, "predict_proba", model.predict))(X)


@pytest.mark.parametrize(("theirs", "ours"), CLASSES, ids=case_name)
def test_every_constructor_argument_is_mapped_harmless_or_refused(theirs, ours):
    fates = FATES[theirs.__name__.removesuffix("Classifier").removesuffix("Regressor")]
    for name in theirs().get_params():
        value, fate, companions = (*fates[name], {})[:3]
        if fate == REFUSED:
            with pytest.raises(NotImplementedError, match=name):
                scores_of(ours, companions | {name: value})
            continue
        with warnings.catch_warnings(action="error"):
            pair = scores_of(ours, companions), scores_of(ours, companions | {name: value})
        assert np.array_equal(*pair) == (fate == HARMLESS), name


def test_the_peers_are_not_imported():
    code = (
        "import sys, fastmargin.compat.lightgbm, fastmargin.compat.xgboost;"
        "import fastmargin.compat.sklearn;"
        "sys.exit('lightgbm' in sys.modules or 'xgboost' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
