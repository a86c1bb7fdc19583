"""A Sequence is binned one batch at a time, and gives what its rows in memory would."""

import pickle
import tracemalloc

import numpy as np
import pytest

from fastmargin._data import sampling
from fastmargin.compat import lightgbm as lgb

RNG = np.random.default_rng(0)
ROWS = np.column_stack([RNG.normal(size=(600, 2)), RNG.integers(0, 3, 600) + np.arange(600) // 200])
ROWS[:300, 1] = np.nan
Y = np.nansum(ROWS[:, :2], axis=1) + ROWS[:, 2] % 2
PARAMS = {"num_threads": 1, "verbose": -1, "min_data_per_group": 5, "num_leaves": 6}


class Rows(lgb.Sequence):
    """It fills one buffer again and again."""

    batch_size = 70

    def __init__(self, rows):
        self.rows, self.buffer = rows, np.empty((self.batch_size, rows.shape[1]))

    def __getitem__(self, idx):
        batch = self.buffer[: len(self.rows[idx])]
        batch[:] = self.rows[idx]
        return batch

    def __len__(self):
        return len(self.rows)


@pytest.fixture(autouse=True)
def small_sample(monkeypatch):
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 250)


@pytest.mark.parametrize(
    "options", [{}, {"categorical_feature": [2]}, {"params": {"linear_tree": True}}]
)
def test_every_use_agrees_with_the_rows_in_memory(options):
    def answers(form):
        train = lgb.Dataset(form(ROWS), Y, weight=1 + Y**2, feature_name=list("abc"), **options)
        valid, history = train.create_valid(form(ROWS[::-2]), Y[::-2], init_score=Y[:300]), {}
        record = [lgb.record_evaluation(history)]
        first = lgb.train(PARAMS, train, 3, valid_sets=[valid], callbacks=record)
        yield from (first.model_to_string(), history, lgb.cv(PARAMS, train, 2, stratified=False))
        yield lgb.train(PARAMS, train, 2, init_model=first).model_to_string()
        yield first.refit(form(ROWS), -Y).model_to_string()
        yield lgb.train(PARAMS, pickle.loads(pickle.dumps(train)), 2).model_to_string()
        yield from (train.subset([3, 101, 599]).get_data(), train.num_data(), train.num_feature())

    streamed = answers(lambda rows: [Rows(rows[:101]), Rows(rows[:0]), Rows(rows[101:])])
    np.testing.assert_equal(list(streamed), list(answers(np.array)))


def test_the_raw_values_are_never_all_in_memory():
    rows = np.random.default_rng(1).normal(size=(10_000, 100))
    tracemalloc.start()
    try:
        data = lgb.Dataset(Rows(rows), rows[:, 0]).construct()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < rows.nbytes / 2
    rows[:] = 0  # the bins are all that training needs
    assert lgb.train(PARAMS, data, 1).feature_importance()[0] == 5


def test_errors_name_the_batch():
    with pytest.raises(ValueError, match=r"Batch 9 \(from row 600\): It has 2 columns"):
        lgb.Dataset([Rows(ROWS), Rows(ROWS[:, :2])]).construct()

    class TooLong(Rows):
        def __len__(self):
            return 700

    with pytest.raises(ValueError, match=r"(?s)Rows 560:630 .* shape \(40, 3\).*batch 8"):
        lgb.Dataset(TooLong(ROWS)).construct()
