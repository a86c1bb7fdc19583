"""The boosters of a cross-validation."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Self

from fastmargin._model.atomic import FilePath, write_atomically
from fastmargin.compat.lightgbm._booster.booster import Booster


class CVBooster:
    """The `boosters` of the folds. Any method of theirs gives a list of their results."""

    def __init__(self, model_file: FilePath | None = None) -> None:
        self.boosters: list[Booster] = []
        self.best_iteration = -1
        if model_file is not None:
            self.model_from_string(Path(model_file).read_text("utf-8"))

    def model_to_string(
        self,
        num_iteration: int | None = None,
        start_iteration: int = 0,
        importance_type: str = "split",
    ) -> str:
        """One JSON text that holds the text of each booster."""
        options = num_iteration, start_iteration, importance_type
        texts = [booster.model_to_string(*options) for booster in self.boosters]
        return json.dumps({"boosters": texts, "best_iteration": self.best_iteration})

    def model_from_string(self, model_str: str) -> Self:
        """Replace the boosters by those of such a text."""
        match json.loads(model_str):
            case {"boosters": list(texts), "best_iteration": int(best)} if all(
                map(_is_text, texts)
            ):
                self.boosters = [Booster(model_str=text) for text in texts]
                self.best_iteration = best
                return self
        raise ValueError("This is not a CVBooster's text: it needs boosters and best_iteration.")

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

    def __getattr__(self, name: str) -> Callable[..., list]:
        if name.startswith("_") or not callable(getattr(Booster, name, None)):
            raise AttributeError(name)
        return lambda *args, **kwargs: [getattr(b, name)(*args, **kwargs) for b in self.boosters]


def _is_text(value: object) -> bool:
    """A single line would be taken for a path."""
    return isinstance(value, str) and "\n" in value
