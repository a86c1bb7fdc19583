"""The Dataset that users make."""

import copy
import functools
from collections.abc import Mapping
from typing import Any, NoReturn, Self

from fastmargin import _parameters as rules
from fastmargin._data.batches.codes import require_room
from fastmargin._data.batches.passes import Batches
from fastmargin._data.bin_settings import BinSettings
from fastmargin._data.binned import Bins
from fastmargin._data.reading.source import count_rows
from fastmargin._data.schema import Schema
from fastmargin._data.sources.binning_parameters import differing, without_defaults
from fastmargin._data.sources.fields import Fields, as_array
from fastmargin._data.sources.first_pass import FirstPass, NoTarget
from fastmargin._data.sources.parquet import ParquetFiles
from fastmargin._data.sources.roles import Roles, as_field
from fastmargin._data.sources.streams import check_repeatable, start_pass
from fastmargin._kernels.runtime.threads import team_for


class Dataset:
    """Rows that are binned once, for any number of fits, and never need to be in memory together.

    `model.fit(dataset)` gives the model of the same rows in memory, bit for bit. It can be `X_val`
    too, and the X of `predict` and `score`. It keeps the bins, the targets and a way back to its
    source, which it reads again to predict or to make other bins, so the source must not change.
    Without targets it is for prediction, and nothing is binned.

    Parameters
    ----------
    X : array, data frame or sparse matrix of shape (rows, columns)
    y, weight, offset, groups, positions : array-like, optional
        As in an estimator's `fit`, where `weight` is `sample_weight`.
    reference : Dataset, optional
        The training set, if this is a validation set. It saves two passes, and changes no result.
    categorical_features, max_bins, min_samples_bin, missing
        As in the boosters. Set each here or on the estimator; here saves binning again.
    n_jobs : int or None, default=None
        The most threads: None is the physical cores, -1 all CPUs.
    verbose : bool or None, default=None
        Whether to show the progress of each pass. None shows it once a pass has taken two seconds.
    """

    __module__ = "fastmargin"

    def __init__(
        self,
        X: Any,
        y: Any = None,
        weight: Any = None,
        *,
        offset: Any = None,
        groups: Any = None,
        positions: Any = None,
        reference: "Dataset | None" = None,
        categorical_features: Any = "auto",
        max_bins: Any = 255,
        min_samples_bin: int = 1,
        missing: str = "nan",
        n_jobs: int | None = None,
        verbose: bool | None = None,
    ) -> None:
        arguments = locals()
        rules.check_values(arguments, _RULES)
        binning = without_defaults(arguments)
        settings = BinSettings.from_parameters(binning)
        given = _present(target=y, weight=weight, offset=offset, groups=groups, positions=positions)
        self._fields: dict[str, Any] | None = None
        self._roles: Roles | None = None
        if isinstance(X, _Stream):
            if y is not None:
                raise TypeError("Batches take no y. Name its column as the target.")
            self._batches, self._roles = X.batches(verbose), X.roles
        else:
            n_rows = count_rows(X)
            if y is not None:
                as_field(y, n_rows, "y")  # only to refuse it now, if it is of the wrong length
            one_batch: Any = functools.partial(list, [X])
            self._batches = Batches(one_batch, verbose=verbose, is_whole=True)
            self._fields = {name: _copy(values) for name, values in given.items()}
        self._batches.binning = binning
        self._binned: tuple[Schema, Bins] | None = None
        if reference is not None:
            self._binned = reference._bins_for(binning)
            self._batches.binning = reference._batches.binning
        if y is not None or (isinstance(X, _Stream) and X.may_have_targets):
            first = FirstPass(self._batches, team_for(n_jobs), self._fields)
            try:
                if self._binned is None:
                    self._binned = first.bin(categorical_features, settings)
                else:
                    first.bin_like(*self._binned)
            except NoTarget:
                return
            self._fields = first.fields

    @classmethod
    def from_parquet(
        cls,
        path: Any,
        target: Any = None,
        *,
        weight: str | None = None,
        offset: Any = None,
        groups: str | None = None,
        positions: str | None = None,
        columns: Any = None,
        drop: Any = None,
        batch_rows: int | None = None,
        **options: Any,
    ) -> Self:
        """Read Parquet files, one batch at a time. Needs the extra "parquet".

        Parameters
        ----------
        path : str or path, or a list of them
            Files or folders. A folder is read in the order of its files' names, and subfolders
            such as `year=2024` give categorical columns. The index of a pandas frame is left out.
        target, weight, offset, groups, positions, columns, drop
            Names of columns, as in `from_batches`.
        batch_rows : int, optional
            The rows that are read at once. None is about four million values.
        **options
            The further parameters of `Dataset`, from `reference` on.
        """
        rules.check_value("batch_rows", batch_rows, [rules.NONE, rules.Integer(1)])
        fields = _present(
            target=target, weight=weight, offset=offset, groups=groups, positions=positions
        )
        threads = options.get("n_jobs") != 1
        files = ParquetFiles(path, Roles(fields, columns, drop), batch_rows, threads)
        if target is not None and weight is None:  # or else many rows might not count
            require_room(files.n_rows, files.n_features, bytes_per_row=files.n_features)
        return cls(_Stream(files, files.roles, target is not None, files.n_rows), **options)

    @classmethod
    def from_batches(
        cls,
        make_batches: Any,
        target: Any = None,
        *,
        weight: Any = None,
        offset: Any = None,
        groups: Any = None,
        positions: Any = None,
        columns: Any = None,
        drop: Any = None,
        **options: Any,
    ) -> Self:
        """Read the batches that a function yields, one at a time.

        Parameters
        ----------
        make_batches : callable
            Each call must give the same rows in the same order, though it may cut them otherwise.
            It yields anything that `fit` takes as X, or tuples `(X, y)` or `(X, y, weight)`. Or it
            returns a polars LazyFrame, a DuckDB query, an Arrow stream or a database cursor.
        target : name or position, optional
            The column of y. A list gives several, and a dict renames them, as in
            `{"event": "died", "time": "days"}`.
        weight, offset, groups, positions : name or position, optional
            The columns that hold these. Like the target, they are not features.
        columns, drop : lists of names or positions, optional
            The features, or the columns that are not. By default all other columns are.
        **options
            The further parameters of `Dataset`, from `reference` on.
        """
        check_repeatable(make_batches)
        fields = _present(
            target=target, weight=weight, offset=offset, groups=groups, positions=positions
        )
        make = functools.partial(start_pass, make_batches)
        return cls(_Stream(make, Roles(fields, columns, drop), True, None), **options)

    @property
    def n_rows(self) -> int:
        """Those of weight zero included."""
        return self._batches.n_rows

    @property
    def feature_names(self) -> list | None:
        """None if the columns have no names."""
        names = self._batches.names
        return None if names is None else list(names)

    @property
    def y(self) -> Any:
        """A copy of the targets, in the order of the rows and of any predictions."""
        return _copy(as_array(fields_of(self).get("target")))

    def __len__(self) -> int:
        return self.n_rows

    def __array__(self, dtype: Any = None, copy: Any = None) -> NoReturn:
        raise TypeError(
            "A fastmargin.Dataset holds bins, not numbers. Only fastmargin's own boosters, "
            "searches and forests take one; give anything else the rows in memory."
        )

    def __repr__(self) -> str:
        if self._binned is None or self._fields is None:
            return "<Dataset without targets>"
        return f"<Dataset of {self.n_rows:,} rows and {self._binned[0].n_columns:,} features>"

    def _bins_for(self, binning: Mapping[str, Any]) -> tuple[Schema, Bins]:
        if self._binned is None:
            raise ValueError("reference has no targets, so it has no bins. Give the training set.")
        for name in differing(binning, self._batches.binning):
            raise ValueError(f"{name} cannot differ from that of reference, whose bins are used.")
        return self._binned


class _Stream:
    """What the class methods pass to the constructor in place of X."""

    def __init__(self, make: Any, roles: Roles, may_have_targets: bool, n_rows: int | None) -> None:
        self.make, self.roles, self.may_have_targets = make, roles, may_have_targets
        self.n_rows = n_rows

    def batches(self, verbose: bool | None) -> Batches:
        return Batches(self.make, self.roles.split, verbose=verbose, expected_rows=self.n_rows)


_RULES: rules.Rules = {
    "reference": [rules.NONE, rules.Instance(Dataset, "a Dataset")],
    "n_jobs": rules.N_JOBS,
    "verbose": [rules.NONE, *rules.VERBOSE],
}


def batches_of(dataset: Dataset) -> Batches:
    return dataset._batches


def fields_of(dataset: Dataset) -> dict[str, Any]:
    """By the names of `from_batches`. Rows without targets are read for them only now."""
    if dataset._fields is None:
        fields = Fields()
        if dataset._roles is not None and dataset._roles.fields:
            dataset._batches.visit(fields.add, "Reading")
        dataset._fields = fields.joined()
    return dataset._fields


def _present(**given: Any) -> dict[str, Any]:
    return {name: value for name, value in given.items() if value is not None}


def _copy(values: Any) -> Any:
    return list(values) if isinstance(values, list) else copy.deepcopy(values)
