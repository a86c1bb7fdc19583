"""The names of columns, as LightGBM spells them."""

from typing import Any

from fastmargin._parameters import Integer, check_value


def is_auto(value: Any) -> bool:
    return value is None or (isinstance(value, str) and value == "auto")


def feature_names(names: Any, n_columns: int) -> list[str]:
    if names is None:
        return [f"Column_{j}" for j in range(n_columns)]
    return [str(name).replace(" ", "_") for name in names]


def position_of(feature: int | str, names: list[str]) -> int:
    if not isinstance(feature, str):
        check_value("feature", feature, [Integer(0, len(names) - 1)])
        return feature
    if (spelled := feature.replace(" ", "_")) not in names:
        raise ValueError(f"No feature is named {feature!r}.")
    return names.index(spelled)


def distinct_names(own: list[str], added: list[str]) -> list[str]:
    """LightGBM marks a name that is taken with the number of its Dataset."""
    names = dict.fromkeys(own)
    for name in added:
        free, number = name, 2
        while free in names:
            free, number = f"D{number}_{name}", number + 1
        names[free] = None
    return list(names)
