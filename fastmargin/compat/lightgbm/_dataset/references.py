"""What a Dataset takes from its references and its parameters: columns, bins, a file's layout."""

import copy
from typing import Any, Self

from fastmargin.compat._shared.columns import ColumnRules
from fastmargin.compat._shared.streams import columns_of
from fastmargin.compat.lightgbm._dataset.fields import Fields
from fastmargin.compat.lightgbm._dataset.files import is_path, read_file
from fastmargin.compat.lightgbm._dataset.naming import feature_names, is_auto
from fastmargin.compat.lightgbm._dataset.sources import are_blocks, streamed
from fastmargin.compat.lightgbm._log import warn
from fastmargin.compat.lightgbm._names import DEFAULTS, FILE_OPTIONS, MAIN_NAMES, OF_DATASETS
from fastmargin.compat.lightgbm._parameters import (
    Settings,
    declared_categorical,
    given_values,
    spellings,
    with_default,
)

# LightGBM reads these while it bins, so scripts have a reason to give them to a Dataset.
_OF_BINNING = {"verbosity", "num_threads", "seed", "min_data_in_leaf"}


class References(Fields):
    data: Any
    params: dict[str, Any]
    reference: Any
    categorical_feature: Any
    _loaded: tuple[Any, Any, dict] | None = None  # a path or blocks, their rows, and the options

    @property
    def feature_name(self) -> Any:
        """As given or, once the Dataset is in use, as found."""
        return vars(self)["feature_name"] if self._memory is None else self.get_feature_name()

    @feature_name.setter
    def feature_name(self, names: Any) -> None:
        vars(self)["feature_name"] = names

    def get_feature_name(self) -> list[str]:
        source = columns_of(self._matrix())
        return feature_names(self._given_names() or source.names, source.n_columns)

    def get_params(self) -> dict[str, Any]:
        """The parameters, its own and its references', that concern a Dataset."""
        pairs = copy.deepcopy(self._inherited_params()).items()
        return {name: each for name, each in pairs if MAIN_NAMES.get(name, name) in OF_DATASETS}

    def get_ref_chain(self, ref_limit: int = 100) -> set:
        """This Dataset, its reference, that one's reference and so on."""
        return set(self._chain()[:ref_limit])

    def set_reference(self, reference: Any) -> Self:
        if not isinstance(reference, References):
            raise TypeError(f"reference must be a Dataset, not a {type(reference).__name__}.")
        if self not in reference._chain():
            self.reference = reference
        return self

    def _chain(self) -> list:
        chain = [self]
        while (reference := chain[-1].reference) is not None and reference not in chain:
            if not isinstance(reference, References):
                raise TypeError(f"reference must be a Dataset, not a {type(reference).__name__}.")
            chain.append(reference)
        return chain

    def _root(self) -> Self:
        """The Dataset whose columns and bins this one has."""
        return self._chain()[-1]

    def _inherited_params(self, params: Any = None) -> dict[str, Any]:
        params = dict(params or {})
        for each in reversed(self._chain()):
            for main, (name, *_) in spellings(each.params).items():
                params = with_default(params, main, each.params[name])
        return params

    def _training_params(self, params: Any) -> dict[str, Any]:
        """A booster takes from its Dataset only what concerns the data."""
        kept, given = {}, given_values(params or {})
        for name, value in self._inherited_params(params).items():
            main = MAIN_NAMES.get(name, name)
            if main in given or main in OF_DATASETS or main == "num_threads":
                kept[name] = value
            elif (
                main not in _OF_BINNING
                and value is not None
                and str(value) != str(DEFAULTS.get(main))
            ):
                warn(f"{name} has no effect among a Dataset's params: give it to the booster.")
        return kept

    def _column_rules(self, settings: Settings) -> ColumnRules:
        own, others = self.categorical_feature, declared_categorical(settings)
        return ColumnRules(
            categorical=() if own is None else own,
            otherwise=() if is_auto(others) else others,
            ordered_are_numbers=True,
            unseen_is_missing=True,
            reads_as_lightgbm=True,
            lists_every_frame=True,
        )

    def _load(self, settings: Settings | None = None, n_columns: int | None = None) -> None:
        """Read a file, or survey blocks of rows, once. The fields that were given are kept."""
        is_loaded = self._loaded is not None and self._loaded[0] is self.data
        if is_loaded and settings is None:
            return
        if not is_path(self.data):
            if are_blocks(self.data) and not is_loaded:
                self._loaded = self.data, streamed(self.data), {}
            return
        own = given_values(self._inherited_params())
        given = settings or FILE_OPTIONS
        asked = {name: given[name] for name, usual in FILE_OPTIONS.items() if given[name] != usual}
        options = {name: (own | asked).get(name, usual) for name, usual in FILE_OPTIONS.items()}
        if self._loaded is not None and is_loaded:
            if changed := [name for name in asked if asked[name] != self._loaded[2][name]]:
                raise ValueError(f"{changed[0]} cannot change once a Dataset has read its file.")
            return
        if n_columns is None and self._root() is not self:
            n_columns = columns_of(self._root()._matrix()).n_columns
        rows, names, fields = read_file(self.data, n_columns, **options)
        self._loaded = self.data, rows, options
        if self._given_names() is None:
            self.feature_name = names
        vars(self).update({name: each for name, each in fields.items() if vars(self)[name] is None})

    def _given_names(self) -> list | None:
        return None if is_auto(names := vars(self)["feature_name"]) else list(names)

    def _matrix(self) -> Any:
        self._load()
        return self._loaded[1] if self._loaded and self._loaded[0] is self.data else self.data
