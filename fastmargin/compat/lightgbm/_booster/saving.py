"""A Booster's text, dumps and files."""

from typing import Any, Self

from fastmargin._model.atomic import FilePath, write_atomically
from fastmargin._model.exchange.lightgbm.reader import read_lightgbm
from fastmargin._model.exchange.lightgbm.writer import to_lightgbm_text
from fastmargin._parameters import check_value
from fastmargin.compat.lightgbm._booster import dumps
from fastmargin.compat.lightgbm._booster.state import IMPORTANCES, BoosterState


class Saving(BoosterState):
    def model_to_string(
        self,
        num_iteration: int | None = None,
        start_iteration: int = 0,
        importance_type: str = "split",
    ) -> str:
        """The model in LightGBM's text format, which LightGBM itself can read."""
        check_value("importance_type", importance_type, IMPORTANCES)
        start, stop = self._rounds(start_iteration, num_iteration)
        return to_lightgbm_text(self._as_saved(self._part(start, stop)), importance_type, start)

    def model_from_string(self, model_str: str) -> Self:
        """Replace this model by one in LightGBM's text format."""
        self._latest, self._labels, self._learner = read_lightgbm(model_str), None, None
        return self

    def save_model(
        self,
        filename: FilePath,
        num_iteration: int | None = None,
        start_iteration: int = 0,
        importance_type: str = "split",
    ) -> Self:
        """Write `model_to_string` to a file."""
        text = self.model_to_string(num_iteration, start_iteration, importance_type)
        write_atomically(filename, [text.encode()])
        return self

    def dump_model(
        self,
        num_iteration: int | None = None,
        start_iteration: int = 0,
        importance_type: str = "split",
        object_hook: Any = None,
    ) -> dict[str, Any]:
        """What `model_to_string` holds, as nested dictionaries."""
        check_value("importance_type", importance_type, IMPORTANCES)
        start, stop = self._rounds(start_iteration, num_iteration)
        part = self._as_saved(self._part(start, stop))
        return dumps.as_dictionary(part, importance_type, start, object_hook)

    def trees_to_dataframe(self) -> Any:
        """A pandas frame with a row for each node."""
        import pandas

        model = self._as_saved(self._model)
        return pandas.DataFrame(dumps.as_rows(model, self.feature_name()))
