"""The parts of a model under the names that files and pickles know them by.

Names and fields are frozen with the format. If a class changes, its entry here must go on reading
the old fields. A later release may add an optional field, which is stored only when it is in use.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastmargin import losses
from fastmargin._data.schema import Schema
from fastmargin._model import link as links
from fastmargin._model.costs import Costs
from fastmargin._model.ensemble import Ensemble
from fastmargin._model.model import Model
from fastmargin._model.peer_inputs import PeerInputs
from fastmargin._model.storage import checks
from fastmargin._model.storage.checks import require
from fastmargin._model.storage.parameters import SavedByName
from fastmargin._model.trees import Trees


@dataclass(frozen=True)
class Record:
    cls: type
    field_names: str = ""
    check: Callable[[Any], None] | None = None  # where the constructor does not validate
    labels: str = ""  # the fields that hold labels, which cannot be kept by name
    optional: str = ""  # further fields, which are left out when None, False or empty

    def fields_of(self, value: Any) -> dict[str, Any]:
        optional = {name: getattr(value, name) for name in self.optional.split()}
        return {name: getattr(value, name) for name in self.field_names.split()} | {
            name: each for name, each in optional.items() if isinstance(each, np.ndarray) or each
        }

    def build(self, fields: dict[str, Any]) -> Any:
        unknown = fields.keys() - {*self.field_names.split(), *self.optional.split()}
        require(not unknown, f"the fields {sorted(unknown)} are {checks.UNKNOWN}")
        return self.cls(**fields)

    def checked(self, fields: dict[str, Any]) -> Any:
        """Build from fields that cannot be trusted."""
        expected = self.field_names.split()
        require(fields.keys() >= set(expected), f"{self.cls.__name__} needs the fields {expected}")
        value = self.build(fields)
        if self.check:
            self.check(value)
        return value


RECORDS = {
    "model": Record(
        Model,
        "schema ensemble link trees_per_round",
        checks.check_model,
        labels="classes",
        optional="classes costs averaged peer_inputs parameters weighted tree_weights "
        "opening_trees",
    ),
    "link": Record(links.Link, "kind loss", checks.check_link),
    "peer inputs": Record(
        PeerInputs,
        "zero_is_missing frame_categories",
        checks.check_peer_inputs,
        labels="frame_categories",
        optional="frame_columns categorical_columns seen_codes",
    ),
    "trees": Record(
        Trees,
        "starts outputs column threshold missing_left left right value gain count weight "
        "level_starts levels",
        checks.check_trees,
        optional="term_starts term_columns term_coefficients term_means",
    ),
    "ensemble": Record(
        Ensemble,
        "trees base_scores n_columns absent_is_missing",
        checks.check_ensemble,
        optional="zero_is_missing reads_as_lightgbm",
    ),
    "schema": Record(
        Schema,
        "n_columns names kinds labels ranked_columns landmarks",
        checks.check_schema,
        "names labels",
    ),
    "costs": Record(Costs, "matrix actions", checks.check_costs, "actions"),
    "saved by name": Record(SavedByName, "name parameter"),
    "logistic loss": Record(losses.Logistic, "margin_width"),
    "boosting loss": Record(losses.Boosting, "margin_width"),
    "exponential loss": Record(losses.Exponential),
    "hinge loss": Record(losses.Hinge),
    "squared hinge loss": Record(losses.SquaredHinge),
    "squared loss": Record(losses.Squared),
    "savage loss": Record(losses.Savage),
    "tabulated loss": Record(
        losses.TabulatedLoss,
        "scale tail density right_value right_gradient right_hessian wrong_value wrong_gradient "
        "wrong_hessian name margin_width",
    ),
}
RECORD_NAMES = {record.cls: name for name, record in RECORDS.items()}
