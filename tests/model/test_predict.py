import os
import pickle
import signal
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from reference import trees as reference
from reference.trees import one_tree, random_ensemble, random_table, stump

from fastmargin._kernels.explain import tree_shap
from fastmargin._kernels.predict import bitwise, sweep
from fastmargin._kernels.runtime import paths
from fastmargin._kernels.runtime.team import Team
from fastmargin._model.ensemble import Ensemble
from fastmargin._model.trees import LEAF, Trees

LEVELS = [0, 0, 3, 0, 700, 40]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def assert_predicts(ensemble, table, dense=None):
    """Whole, by each kernel that has a plan, and in a batch so small that it is walked."""
    expected = reference.raw_scores(ensemble, table if dense is None else dense)
    few = [column[:3] for column in table] if isinstance(table, list) else table[:3]
    assert_array_equal(ensemble.raw_scores(table, Team(1)), expected, strict=True)
    assert_array_equal(ensemble.raw_scores(few, Team(1)), expected[:3], strict=True)
    for kernel, plan in (sweep, ensemble._sweep_plan), (bitwise, ensemble._bitwise_plan):
        if plan is not None:
            query, scores = ensemble._query(table, 0, None), np.empty_like(expected)
            paths.fastest(kernel).add_scores(plan, query, Team(1), scores, ensemble.base_scores)
            assert_array_equal(scores, expected)


def test_the_path_asked_for_is_used(vector_path):
    assert paths.fastest(sweep).compiled_path() == vector_path
    assert paths.fastest(bitwise).compiled_path() == vector_path
    assert paths.fastest(tree_shap).compiled_path() == vector_path


@given(
    seed=st.integers(0, 2**32),
    n_rows=st.sampled_from([0, 1, 15, 16, 255, 256, 257, 512, 513, 1100]),
    n_trees=st.integers(1, 22),
    n_leaves=st.sampled_from([1, 2, 31, 256, 257]),
    shape=st.sampled_from([(1, 1), (3, 1), (3, 3), (4, 2)]),
)
def test_scores_have_the_bits_of_the_reference(vector_path, seed, n_rows, n_trees, n_leaves, shape):
    rng = np.random.default_rng(seed)
    ensemble = random_ensemble(rng, n_trees, n_leaves, LEVELS, *shape)
    assert (ensemble._sweep_plan is not None) == (n_leaves <= 256)
    assert ensemble._bitwise_plan is not None
    assert_predicts(ensemble, random_table(rng, n_rows, LEVELS))


@pytest.mark.parametrize("n_leaves", [31, 300])
def test_every_layout_gives_the_same_scores(vector_path, rng, n_leaves):
    ensemble = random_ensemble(rng, 10, n_leaves, LEVELS)
    table = random_table(rng, 600, LEVELS)
    with np.errstate(over="ignore"):
        narrow = table.astype(np.float32)
    for values in table, narrow:
        wide_indices = scipy.sparse.csr_array(values)
        wide_indices.indices = wide_indices.indices.astype(np.int64)
        wide_indices.indptr = wide_indices.indptr.astype(np.int64)
        for layout in (
            values,
            np.asfortranarray(values),
            values[::-1, ::-1].copy()[::-1, ::-1],
            np.tile(values, 20)[:, : len(LEVELS)],
            [column.copy() for column in values.T],
            scipy.sparse.csr_array(values),
            scipy.sparse.csc_array(values),
            wide_indices,
        ):
            assert_predicts(ensemble, layout, values)


@pytest.mark.parametrize("dtype", ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"])
def test_integers_mean_what_they_do_as_floats(rng, dtype):
    table = rng.integers(-3, 50, (100, len(LEVELS))).astype(dtype)
    assert_predicts(random_ensemble(rng, 10, 31, LEVELS), table)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n_cuts", [1, 4, 5, 16, 32, 33, 48, 255, 256, 511, 1039, 1040])
def test_values_beside_every_cut(vector_path, rng, dtype, n_cuts):
    cuts = rng.normal(size=n_cuts)
    cuts[::2] = cuts[::2].astype(np.float32)
    parts = [stump(0, threshold=cut, missing_left=rng.random() < 0.5) for cut in cuts]
    near = cuts.astype(dtype)
    extremes = np.array([np.nan, np.inf, -np.inf] * 6, dtype)
    values = np.concatenate([near, np.nextafter(near, 9), np.nextafter(near, -9), extremes])
    assert_predicts(Ensemble(Trees.concatenate(parts), np.zeros(1), 1), values[:, np.newaxis])


@pytest.mark.parametrize("offset", [2.0**52, -(2.0**52)])
def test_cuts_that_differ_in_their_last_bits(rng, offset):
    cuts = offset + rng.permutation(300)
    trees = Trees.concatenate([stump(0, threshold=cut) for cut in cuts])
    assert_predicts(Ensemble(trees, np.zeros(1), 1), cuts[:, np.newaxis])


def test_more_cuts_than_a_rank_holds():
    n = 70_000
    trees = Trees.concatenate([stump(0, threshold=0)] * n)
    trees.threshold[::3] = np.arange(n)
    table = np.linspace(0, n, 20).round()[:, np.newaxis]
    scores = Ensemble(trees, np.zeros(1), 1).raw_scores(table, Team(1))
    assert_array_equal(scores, 2 * table - n)


@pytest.mark.parametrize("n_leaves", [31, 300])
def test_absent_entries_can_be_missing(rng, n_leaves):
    ensemble = random_ensemble(rng, 10, n_leaves, LEVELS, absent_is_missing=True)
    table = random_table(rng, 300, LEVELS)
    present = rng.random(table.shape) < 0.5
    sparse = scipy.sparse.csr_array((table[present], present.nonzero()), table.shape)
    assert_predicts(ensemble, sparse, np.where(present, table, np.nan))
    assert_predicts(ensemble, table)


@pytest.mark.parametrize("n_columns", [10**6, 2**31 - 1])
def test_very_wide_sparse_tables_cost_little(rng, n_columns):
    small = random_ensemble(rng, 10, 31, LEVELS)
    table = random_table(rng, 300, LEVELS)
    columns = np.linspace(5, n_columns - 1, len(LEVELS)).astype(np.int32)
    moved = np.where(small.trees.column == LEAF, LEAF, columns[small.trees.column])
    wide = Ensemble(replace(small.trees, column=moved), small.base_scores, n_columns)
    entries = scipy.sparse.csr_array(np.column_stack([np.ones(300), table]))
    indices = np.r_[0, columns][entries.indices]
    sparse = scipy.sparse.csr_array((entries.data, indices, entries.indptr), (300, n_columns))
    tracemalloc.start()
    scores = wide.raw_scores(sparse, Team(1))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_array_equal(scores, reference.raw_scores(small, table))
    assert peak < 10**7


@pytest.mark.parametrize("code", [65_531, 65_532, 65_535, 2**31 - 1])
def test_huge_level_codes(code):
    ensemble = Ensemble(stump(0, levels=[2, code]), np.zeros(1), 1)
    ensemble.validate()
    values = np.array([2, code, code - 1, code + 1, code + 2**32, -1, np.nan, np.inf] * 4)
    assert_predicts(ensemble, values[:, np.newaxis])


@pytest.mark.parametrize("threshold", [1.0, np.inf])
def test_one_column_split_as_numbers_and_as_levels(rng, threshold):
    trees = Trees.concatenate([stump(0, levels=[1]), stump(0, threshold=threshold)])
    assert_predicts(Ensemble(trees, np.zeros(1), 1), random_table(rng, 50, [3]))


@pytest.mark.parametrize("n_leaves", [2**16, 2**16 + 1])
def test_the_most_leaves_that_labels_tell_apart(n_leaves):
    """A complete tree, in which node i has the children 2i + 1 and 2i + 2."""
    inner, rng = np.arange(n_leaves - 1), np.random.default_rng(0)
    depth = np.frexp(inner + 1)[1] - 1
    forks = [
        {"column": column, "threshold": 0, "left": 2 * i + 1, "right": 2 * i + 2}
        for i, column in enumerate(depth.tolist())
    ]
    ensemble = Ensemble(one_tree(forks + [{"value": i} for i in range(n_leaves)]), np.zeros(1), 17)
    assert (ensemble._bitwise_plan is not None) == (n_leaves <= 2**16)
    assert_predicts(ensemble, np.vstack([rng.normal(size=(600, 17)), np.ones(17), -np.ones(17)]))


@pytest.mark.parametrize("n_leaves", [8_175, 8_176])
def test_the_deepest_tree_that_masks_are_kept_for(n_leaves):
    nodes = []
    for i in range(n_leaves - 1):
        nodes += [{"column": 0, "threshold": i, "left": 2 * i + 1, "right": 2 * i + 2}]
        nodes += [{"value": i}]
    ensemble = Ensemble(one_tree([*nodes, {"value": n_leaves - 1}]), np.zeros(1), 1)
    assert (ensemble._bitwise_plan is not None) == (n_leaves == 8_175)
    table = np.arange(n_leaves, dtype=float)[:, np.newaxis]
    assert_array_equal(ensemble.raw_scores(table, Team(1)), table)


def test_plans_are_made_only_for_batches_that_repay_them(rng):
    ensemble = Ensemble(reference.random_tree(rng, 2000, LEVELS), np.zeros(1), len(LEVELS))
    table = random_table(rng, 1000, LEVELS)
    ensemble.raw_scores(table[:300], Team(1))
    assert "_bitwise_plan" not in vars(ensemble)
    ensemble.raw_scores(table, Team(1))
    assert "_bitwise_plan" in vars(ensemble)


def test_a_very_deep_chain():
    depth = 100_000
    nodes = []
    for i in range(depth):
        fork = {"column": 0, "threshold": i, "left": 2 * i + 1, "right": 2 * i + 2}
        nodes += [fork | {"count": depth - i + 1}, {"value": i}]
    ensemble = Ensemble(one_tree([*nodes, {"value": depth}]), np.zeros(1), 1)
    ensemble.validate()
    table = np.array([[0.0], [777], [depth]])
    assert_array_equal(ensemble.raw_scores(table, Team(1)), table)
    assert ensemble.trees.depths().max() == depth
    expected = np.column_stack([table - depth / 2, np.full(3, depth / 2)])
    np.testing.assert_allclose(ensemble.contributions(table, Team(1))[:, 0], expected, rtol=1e-9)


@pytest.mark.parametrize("n_leaves", [100, 300])
@pytest.mark.parametrize("n_threads", [2, 3, 8])
def test_threads_do_not_change_the_bits(rng, n_leaves, n_threads):
    ensemble = random_ensemble(rng, 20, n_leaves, LEVELS, n_outputs=3)
    table, team = random_table(rng, 80_000, LEVELS), Team(n_threads)
    assert_array_equal(ensemble.raw_scores(table, team), ensemble.raw_scores(table, Team(1)))
    assert team.last_size == n_threads
    ensemble.raw_scores(table[:1], team)
    assert team.last_size == 1


@pytest.mark.parametrize("layout", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize(("n_rows", "n_leaves"), [(5, 8), (300, 8), (600, 300)])
def test_stages_add_up_to_the_bits_of_the_whole(rng, layout, n_rows, n_leaves):
    levels = LEVELS * 4
    ensemble = random_ensemble(rng, 12, n_leaves, levels, n_outputs=2)
    dense = random_table(rng, n_rows, levels)
    table = layout(dense)
    scores = ensemble.raw_scores(table, Team(1), 0, 0)
    for start, stop in (0, 1), (1, 1), (1, 7), (7, 12):
        ensemble.add_scores(scores, table, Team(1), start, stop)
        assert_array_equal(scores, ensemble.raw_scores(table, Team(1), stop=stop))
        part = replace(ensemble, trees=ensemble.trees.select(start, stop))
        expected = reference.raw_scores(part, dense)
        assert_array_equal(ensemble.raw_scores(table, Team(1), start, stop), expected)
        assert_predicts(part, table, dense)
    assert_array_equal(scores, reference.raw_scores(ensemble, dense))


@pytest.mark.parametrize("n_rows", [50, 600])
def test_leaves_are_counted_in_node_order(rng, n_rows):
    ensemble = random_ensemble(rng, 7, 20, LEVELS)
    trees, table = ensemble.trees, random_table(rng, n_rows, LEVELS)
    expected = [
        [np.sum(trees.column[root:n] == LEAF) for root, n in zip(trees.starts, row, strict=False)]
        for row in reference.reached_nodes(trees, table)
    ]
    assert_array_equal(ensemble.leaves(table, Team(2)), np.array(expected, np.int32), strict=True)


def test_importances():
    parts = [stump(j, threshold=0, gain=j + 0.5, weight=10 * j + 1) for j in (0, 2, 2)]
    ensemble = Ensemble(Trees.concatenate(parts), np.zeros(1), 4)
    assert ensemble.importances("split").tolist() == [1, 0, 2, 0]
    assert ensemble.importances("gain").tolist() == [0.5, 0, 5, 0]
    assert ensemble.importances("cover").tolist() == [1, 0, 42, 0]
    with pytest.raises(ValueError, match="'weight'"):
        ensemble.importances("weight")


def test_a_pickle_leaves_the_plans_behind(rng):
    ensemble = random_ensemble(rng, 5, 31, LEVELS, absent_is_missing=True)
    table, fresh = random_table(rng, 50, LEVELS), pickle.dumps(ensemble)
    scores = ensemble.raw_scores(table, Team(1))
    assert pickle.dumps(ensemble) == fresh
    copy = pickle.loads(fresh)
    assert copy.absent_is_missing
    assert_array_equal(copy.raw_scores(table, Team(1)), scores)


def test_read_only_memory_maps(rng, tmp_path):
    ensemble, table = random_ensemble(rng, 5, 31, LEVELS), random_table(rng, 50, LEVELS)
    mapped = {}
    for name, array in vars(ensemble.trees).items():
        np.save(tmp_path / name, array)
        mapped[name] = np.load(tmp_path / f"{name}.npy", mmap_mode="r")
    table.flags.writeable = False
    loaded = replace(ensemble, trees=Trees(**mapped))
    loaded.validate()
    assert_predicts(loaded, table)
    assert_array_equal(loaded.contributions(table, Team(1)), ensemble.contributions(table, Team(1)))


def test_threads_share_a_new_model(rng):
    ensemble, table = random_ensemble(rng, 20, 31, LEVELS), random_table(rng, 2000, LEVELS)
    expected = reference.raw_scores(ensemble, table)
    with ThreadPoolExecutor(4) as pool:
        for scores in pool.map(lambda _: ensemble.raw_scores(table, Team(2)), range(12)):
            assert_array_equal(scores, expected)


def test_bad_calls_are_refused(rng):
    ensemble, table = random_ensemble(rng, 3, 5, LEVELS), random_table(rng, 20, LEVELS)
    for narrow in table[:, :2], list(table.T)[:2], scipy.sparse.csr_array(table[:, :2]):
        with pytest.raises(ValueError, match="reads 6 columns, but got 2"):
            ensemble.raw_scores(narrow, Team(1))
    for start, stop in (-1, 2), (2, 1), (0, 4):
        with pytest.raises(ValueError, match="not among the 3 trees"):
            ensemble.raw_scores(table, Team(1), start, stop)
    for scores in np.zeros((19, 1)), np.zeros((20, 2)), np.zeros(20), np.zeros((20, 1), np.int64):
        with pytest.raises(ValueError, match=r"float64 array of shape \(20, 1\)"):
            ensemble.add_scores(scores, table, Team(1))


@pytest.mark.skipif(os.name == "nt", reason="Windows has no interval timers")
@pytest.mark.parametrize("n_leaves", [200, 300])
@pytest.mark.parametrize("explain", [False, True])
def test_a_signal_stops_a_long_call(rng, n_leaves, explain):
    trees = Trees.concatenate([reference.random_tree(rng, n_leaves, [0])] * 2000)
    ensemble = Ensemble(trees, np.zeros(1), 1)
    table = np.broadcast_to(0.0, (10**7, 1))  # minutes of work
    call = ensemble.contributions if explain else ensemble.raw_scores
    call(table[:16], Team(1))
    before = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.05)
        started = os.times().user
        with pytest.raises(KeyboardInterrupt):
            call(table, Team(2))
        assert os.times().user - started < 10
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
