import copy
import dataclasses
import os
import pickle

import numpy as np
import pytest
from reference.mixed_data import rich_frame
from reference.model_files import header, pack, unpack

import fastmargin
from fastmargin._estimators.tree_estimator import model_of
from fastmargin._model.costs import Costs
from fastmargin._model.link import MARGIN, SHARES, Link
from fastmargin._model.peer_inputs import PeerInputs


@pytest.fixture(scope="module")
def model():
    X, signal = rich_frame()
    return fastmargin.FastMarginClassifier(
        n_estimators=2, cost_matrix=[[0, 1], [2, 0]], random_state=np.random.RandomState(0)
    ).fit(X, signal > 0)


@pytest.fixture
def path(tmp_path, model):
    model.save(tmp_path / "model")
    return tmp_path / "model"


def assert_refused(path, content, cause):
    path.write_bytes(content)
    with pytest.raises(ValueError, match=f"Cannot load '.*model': .*{cause}"):
        fastmargin.load(path)


def test_the_file_is_as_documented_and_repeatable(path):
    content = path.read_bytes()
    assert pack(*unpack(content)) == content
    fastmargin.load(path).save(path)
    assert path.read_bytes() == content


def test_a_file_cut_anywhere_is_truncated(path):
    content = path.read_bytes()
    for length in [*range(40), *range(40, len(content), 397), len(content) - 1]:
        assert_refused(path, content[:length], "truncated")


def test_a_file_changed_anywhere_is_corrupted(path):
    content = path.read_bytes()
    for place in [*range(40), *range(40, len(content), 397), len(content) - 1]:
        changed = bytearray(content)
        changed[place] ^= 2
        assert_refused(path, changed, "corrupted")
    assert_refused(path, content + b"\n", "altered")


def test_a_newer_file_says_so(path):
    assert_refused(path, pack(b"?", b"", version=3), "format 3, from a newer release")


def test_other_formats_are_recognised(path, model):
    assert_refused(path, pickle.dumps(model), "pickle")
    assert_refused(path, b"tree\nversion=v4\n", "from_lightgbm")


def test_limits_of_size_and_nesting(path, model):
    assert_refused(path, header(2**40, 0), "too large")
    assert_refused(path, header(2, 2**35), "truncated")
    for depth in (65, 100_000):
        assert_refused(path, pack(b"[" * depth + b"]" * depth, b""), "nested more than 64")
    loop = []
    loop.append(loop)
    with pytest.raises(ValueError, match="nested more than 64"):
        copy.copy(model).set_params(metric=loop).save(path)


NAN_COSTS = np.full((2, 2), np.nan)
COLLIDING = [{"int": [hex(k * (2**61 - 1))]} for k in range(1000)]


@pytest.mark.parametrize(
    ("attribute", "value", "cause"),
    [
        ("note", {"estimator": ["Popen", {}]}, "not an estimator"),
        ("note", {"eval": ["1"]}, "unknown tag"),
        ("note", {"array": ["|O", [1]]}, "dtype"),
        ("note", {"array": ["<M8[0s]", [0]]}, "dtype"),
        ("note", {"array": ["<f8", [2**40]]}, "past the end"),
        ("note", {"array": ["<f8", [2**40, 0]]}, "huge shape"),
        ("note", {"int": ["f" * 5000]}, "digits"),
        ("note", {"decimal": ["1e999999999"]}, "digits"),
        ("note", {"fraction": ["1e999999999", None]}, "integer"),
        ("note", {"set": COLLIDING}, "collide"),
        ("predict", 1, "hide a method"),
        ("__class__", 1, "hide a method"),
        ("n_iter_", 0, "n_iter_"),
        ("n_features_in_", 2, "columns do not match"),
        ("loss_", "logistic", "not the model's loss"),
        ("classes_", None, "classes do not match"),
        ("loss_", {"logistic loss": [{"margin_width": -1}]}, "margin_width"),
    ],
)
def test_valid_checksums_do_not_excuse_the_content(path, attribute, value, cause):
    description, data = unpack(path.read_bytes())
    description["estimator"][1][attribute] = value
    assert_refused(path, pack(description, data), f"invalid model.*{cause}")


def fields_of(description, *records):
    """The fields of the model's record, or of a record within it."""
    (fields,) = description["estimator"][1]["_model"]["model"]
    for name in records:
        (fields,) = fields[name][name]
    return fields


@pytest.mark.parametrize(
    ("records", "field", "value"),
    [
        ([], "leaf_weights", [1.0, 1.0]),
        (["ensemble", "trees"], "curve_starts", [0]),
        (["link"], "temperature", 2.0),
        (["link"], "kind", "probit"),
    ],
)
def test_an_unknown_field_or_link_is_from_a_newer_release(path, records, field, value):
    description, data = unpack(path.read_bytes())
    fields_of(description, *records)[field] = value
    name = value if field == "kind" else field
    assert_refused(path, pack(description, data), f"'{name}'.*newer release")


@pytest.mark.parametrize(
    ("known", "unknown"),
    [("parameters", "leaf_weights"), ("margin", "probit"), ("logistic loss", "focal loss")],
)
def test_a_pickle_with_an_unknown_field_link_or_record_is_from_one_too(model, known, unknown):
    content = pickle.dumps(model, 0)  # where a string is a line that begins with V
    with pytest.raises(ValueError, match=f"'{unknown}'.*newer release"):
        pickle.loads(content.replace(f"V{known}\n".encode(), f"V{unknown}\n".encode()))


def test_optional_fields_are_written_only_when_in_use(path):
    required = {"schema", "ensemble", "link", "trees_per_round"}
    description, data = unpack(path.read_bytes())
    assert fields_of(description).keys() == required | {"classes", "costs", "parameters"}
    del fields_of(description)["link"]
    assert_refused(path, pack(description, data), "needs the fields")


def test_a_generator_cannot_point_outside_its_buffer(path):
    description, data = unpack(path.read_bytes())
    state = description["estimator"][1]["random_state"]["random state"][0]["dict"][1][1]["dict"]
    state[1][state[0].index("pos")] = 10**6
    assert_refused(path, pack(description, data), "impossible state")


def spoil_model(model, **changes):
    model._model = dataclasses.replace(model_of(model), **changes)


def spoil_ensemble(model, **changes):
    spoil_model(model, ensemble=dataclasses.replace(model_of(model).ensemble, **changes))


def spoil_trees(model, **changes):
    trees = model_of(model).ensemble.trees
    changed = {name: np.full_like(getattr(trees, name), value) for name, value in changes.items()}
    spoil_ensemble(model, trees=dataclasses.replace(trees, **changed))


def spoil_schema(model, **changes):
    spoil_model(model, schema=dataclasses.replace(model_of(model).schema, **changes))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda model: spoil_trees(model, left=0), "child is not after"),
        (lambda model: spoil_trees(model, right=10**6), "child is not after"),
        (lambda model: spoil_trees(model, column=6), "6 columns"),
        (lambda model: spoil_trees(model, outputs=1), "score that the model does not have"),
        (lambda model: spoil_schema(model, labels=()), "distinct labels"),
        (lambda model: spoil_schema(model, names=("a",) * 6), "name of their own"),
        (lambda model: spoil_schema(model, ranked_columns=(6,)), "landmarks"),
        (lambda model: setattr(model, "classes_", np.arange(3)), "classes do not match"),
        (lambda model: setattr(model, "n_jobs", "2"), "number of threads"),
        (lambda model: setattr(model, "_model", 1), "model is missing"),
        (lambda model: spoil_schema(model, kinds=model_of(model).schema.kinds * 3), "known kind"),
        (lambda model: spoil_schema(model, landmarks=(np.eye(2),)), "landmarks in order"),
        (lambda model: spoil_model(model, costs=Costs(NAN_COSTS, np.arange(2))), "finite matrix"),
        (lambda model: spoil_model(model, peer_inputs=PeerInputs((), ((1, 1),))), "not distinct"),
        (lambda model: spoil_ensemble(model, n_columns=7), "number of columns"),
        (lambda model: spoil_model(model, classes=np.arange(3)), "classes do not match the scores"),
        (lambda model: spoil_model(model, classes=None), "costs do not match"),
        (lambda model: spoil_model(model, classes=None, costs=None), "classes are out of place"),
        (lambda model: spoil_model(model, costs=Costs(np.eye(3), np.arange(3))), "costs do not"),
        (lambda model: spoil_model(model, trees_per_round=3), "whole rounds"),
        (lambda model: spoil_model(model, trees_per_round=-1), "whole rounds"),
        (lambda model: spoil_model(model, trees_per_round=1.0), "wrong type"),
        (lambda model: spoil_model(model, link=Link(MARGIN, "huber")), "loss does not suit"),
        (lambda model: spoil_model(model, link=Link(SHARES)), "link does not suit"),
        (lambda model: spoil_model(model, peer_inputs=PeerInputs((6,), None)), "does not exist"),
        (lambda model: spoil_model(model, parameters={"fastmargin": 1}), "lack names"),
    ],
)
def test_parts_that_do_not_fit_are_refused(path, model, spoil, cause):
    spoilt = copy.copy(model)
    spoil(spoilt)
    spoilt.save(path)
    assert_refused(path, path.read_bytes(), cause)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda model: spoil_trees(model, term_starts=10**6), "does not divide the terms"),
        (lambda model: spoil_trees(model, term_columns=6), "first term is not its constant"),
        (lambda model: spoil_trees(model, term_coefficients=np.inf), "coefficient is not finite"),
        (lambda model: spoil_ensemble(model, zero_is_missing=(6,)), "does not exist"),
        (lambda model: spoil_ensemble(model, zero_is_missing=(-1,)), "does not exist"),
        (lambda model: spoil_ensemble(model, zero_is_missing=[0]), "wrong type"),
        (lambda model: spoil_model(model, tree_weights=np.ones(3)), "finite weight"),
        (lambda model: spoil_model(model, tree_weights=np.full(2, np.nan)), "finite weight"),
        (lambda model: spoil_model(model, tree_weights=[1.0, 1.0]), "finite weight"),
    ],
)
def test_optional_fields_are_checked_too(path, spoil, cause):
    spoil(
        model := fastmargin.FastMarginRegressor(n_estimators=2, linear_leaves=True).fit(
            *rich_frame()
        )
    )
    model.save(path)
    assert_refused(path, path.read_bytes(), cause)


def test_a_failed_save_leaves_the_earlier_file(path, model, monkeypatch):
    def fail(descriptor):
        raise OSError(28, "No space left on device")

    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match=r"No space.*model"):
        copy.copy(model).set_params(verbose=True).save(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.skipif(os.name != "posix", reason="links and modes")
def test_saving_follows_a_link_and_keeps_permissions(path, model):
    path.chmod(0o600)
    link = path.with_name("latest")
    link.symlink_to(path)
    copy.copy(model).set_params(verbose=True).save(link)
    assert link.is_symlink()
    assert fastmargin.load(path).verbose
    assert path.stat().st_mode & 0o777 == 0o600
