"""skops gets few and public names, gives back the same estimator, and cannot load a broken one."""

import copy
import enum
import io
import json
import pickle
import zipfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import skops.io
from numpy.testing import assert_array_equal, assert_equal
from reference.mixed_data import answers, plain_frame
from reference.model_files import MAGIC, pack, unpack
from sklearn.base import BaseEstimator, clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fastmargin as fm

STORED = sorted((Path(__file__).parents[1] / "saving" / "format_2").glob("*.fastmargin"))
X, SIGNAL = plain_frame(150)
NUMBERS, LABELS = X[["size", "age"]].fillna(0), np.where(SIGNAL > 0, "yes", "no")
COSTS = pd.DataFrame([[0, 1, 0.3], [4, 0, 0.3]], ["no", "yes"], ["no", "yes", "ask"])
SMALL = {"n_estimators": 3, "max_leaf_nodes": 4}
OTHERS = [
    fm.LinearMarginClassifier(fm.losses.Boosting(2.0), cost_matrix=COSTS),
    fm.KernelMarginClassifier("hinge"),
    *(fm.DensityClassifier(each) for each in ("gaussian", "mixture", "kernel", "histogram")),
    fm.DensityClassifier("histogram", naive=True),
    fm.MinimumCostClassifier(LogisticRegression(), COSTS),
    make_pipeline(StandardScaler(), fm.FastMarginClassifier(**SMALL, cost_matrix=COSTS)),
]


class Subclass(fm.FastMarginRegressor):
    pass


def decay(number):
    return 0.5 / (1 + number)


def reloaded(model, *trusted):
    """It needs no trust but in our estimators and in `trusted`."""
    held = [model, *model.get_params().values()]
    ours = {f"fastmargin.{type(each).__name__}" for each in held}
    return skops.io.loads(skops.io.dumps(model), trusted=[*ours, *trusted])


def rewritten(model, change):
    """Load the file after `change` has seen each member, as a name and its content."""
    result = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(skops.io.dumps(model))) as old,
        zipfile.ZipFile(result, "w") as new,
    ):
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)))
    return skops.io.loads(result.getvalue(), trusted=[f"fastmargin.{type(model).__name__}"])


@pytest.fixture(scope="module")
def booster():
    return fm.FastMarginRegressor(**SMALL).fit(X, SIGNAL)


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.stem)
def test_each_kind_of_tree_model_comes_back(path):
    model = fm.load(path)
    loaded = reloaded(model)
    assert type(loaded) is type(model)
    assert vars(loaded).keys() == vars(model).keys()
    assert answers(loaded) == answers(model)


@pytest.mark.parametrize("model", OTHERS, ids=lambda model: type(model).__name__)
def test_the_toolbox_and_pipelines_come_back(model):
    model = clone(model).fit(NUMBERS, LABELS)
    loaded = reloaded(model)
    for name in ("predict", "predict_proba", "decision_function"):
        if hasattr(model, name):
            assert_array_equal(getattr(loaded, name)(NUMBERS), getattr(model, name)(NUMBERS))


def test_every_estimator_and_loss_goes_by_its_public_name():
    for module, base in ((fm, BaseEstimator), (fm.losses, fm.losses.MarginLoss)):
        for each in (getattr(module, name) for name in module.__all__):
            if isinstance(each, type) and base in each.__mro__[1:]:
                assert each.__module__ == module.__name__


def test_a_grid_search_over_losses_comes_back():
    grid = {"loss": [fm.losses.Logistic(), fm.losses.Savage()]}
    search = GridSearchCV(fm.FastMarginClassifier(**SMALL), grid, cv=2).fit(X, LABELS)
    names = skops.io.get_untrusted_types(data=skops.io.dumps(search))
    assert [name for name in names if name.startswith("fastmargin") and "._" in name] == []
    assert_array_equal(reloaded(search, *names).predict_proba(X), search.predict_proba(X))


def test_functions_and_splitters_are_kept_so_that_it_fits_again():
    booster = fm.FastMarginRegressor(**SMALL, learning_rate=decay, max_bins={0: 8})
    search = fm.FastMarginRegressorCV(booster, param_grid={"max_depth": [1, 2]}, cv=KFold(2))
    trusted = f"{__name__}.decay", "sklearn.model_selection._split.KFold"
    loaded = reloaded(search.fit(X, SIGNAL), *trusted)
    assert_equal(loaded.cv_results_, search.cv_results_)
    assert_array_equal(clone(loaded).fit(X, SIGNAL).predict(X), search.predict(X))


def test_an_unfitted_estimator_comes_back(booster):
    assert reloaded(clone(booster)).get_params() == booster.get_params()


def test_a_subclass_keeps_its_own_attributes():
    model = Subclass(**SMALL).fit(X, SIGNAL)
    model.notes_ = defaultdict(list)
    loaded = reloaded(model, f"{__name__}.Subclass", "builtins.list")
    assert type(loaded.notes_) is defaultdict
    assert_array_equal(loaded.predict(X), model.predict(X))


def test_a_parameter_newer_than_the_file_takes_its_default(booster):
    older = copy.copy(booster)
    del older.max_depth
    assert rewritten(older, lambda _, content: content).get_params() == booster.get_params()


def test_labels_that_only_pickle_can_store_are_refused():
    Size = enum.IntEnum("Size", "SMALL LARGE")
    frame = pd.DataFrame({Size.SMALL: SIGNAL, "age": X["age"]})
    with pytest.raises(TypeError, match="pickle takes others"):
        skops.io.dumps(fm.FastMarginRegressor(**SMALL).fit(frame, SIGNAL))


def test_pickles_and_copies_hold_the_attributes_themselves(booster):
    assert MAGIC not in pickle.dumps([booster, clone(OTHERS[2]).fit(NUMBERS, LABELS)])
    assert copy.copy(booster)._model is booster._model


def flipped(content):
    return content[:-40] + bytes([content[-40] ^ 1]) + content[-39:]


def with_wild_indices(content):
    description, data = unpack(content)
    return pack(description, b"\x7f" * len(data))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (flipped, "checksum"),
        (lambda content: content[:-1], "truncated"),
        (lambda content: pack(*unpack(content), version=99), "newer release"),
        (with_wild_indices, "Cannot load this FastMarginRegressor"),
    ],
)
def test_a_damaged_model_is_refused(booster, damage, message):
    with pytest.raises(ValueError, match=message):
        rewritten(booster, lambda _, part: damage(part) if b'{"model":' in part[:50] else part)


def test_attributes_must_agree_with_the_trees(booster):
    def change(name, content):
        if name != "schema.json":
            return content
        schema = json.loads(content)
        schema["content"]["content"]["n_iter_"] |= {"content": "1000", "__id__": 1}
        return json.dumps(schema)

    with pytest.raises(ValueError, match="n_iter_ does not match"):
        rewritten(booster, change)


def test_sparse_centres_are_checked():
    rows = sp.csr_matrix(NUMBERS.to_numpy())
    model = fm.KernelMarginClassifier().fit(rows, LABELS)
    loaded = reloaded(model, matrix := "scipy.sparse._csr.csr_matrix")
    assert_array_equal(loaded.decision_function(rows), model.decision_function(rows))
    model._centers.indices[0] = 10**6
    with pytest.raises(ValueError, match="Cannot load this KernelMarginClassifier"):
        reloaded(model, matrix)
