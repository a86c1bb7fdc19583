"""A scikit-learn estimator that, like LightGBM's and XGBoost's, takes any keyword."""

import inspect
from typing import Any, Self

from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags


class OpenEstimator(BaseEstimator):
    """Keywords that no signature names are parameters too, for `clone` and for searches."""

    _keywords: tuple[str, ...] = ()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return "_Booster" in vars(self)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The named parameters and every other keyword that was given."""
        names = (*_named_parameters(type(self)), *self._keywords)
        return {name: getattr(self, name) for name in names}

    def set_params(self, **params: Any) -> Self:
        """Set any parameter of the peer's. They are checked by `fit`."""
        known = (*_named_parameters(type(self)), *self._keywords)
        if new := tuple(name for name in params if name not in known):
            self._keywords += new
        self.__dict__.update(params)
        return self

    def _keep_arguments(self, arguments: dict[str, Any]) -> None:
        """Store the `locals()` of a constructor."""
        named = {name: value for name, value in arguments.items() if name not in ("self", "kwargs")}
        self.set_params(**named, **arguments["kwargs"])

    def _fitted_booster(self) -> Any:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet: call fit first.")
        return vars(self)["_Booster"]


def _named_parameters(cls: type) -> tuple[str, ...]:
    """Of the base classes too, since a subclass may pass `**kwargs` on to them."""
    constructors = [vars(base)["__init__"] for base in cls.__mro__[:-1] if "__init__" in vars(base)]
    found = (p for f in constructors for p in list(inspect.signature(f).parameters.values())[1:])
    return tuple(sorted({p.name for p in found if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)}))
