"""Parameters that exclude or overrule each other, as LightGBM settles them."""

from collections.abc import Callable

from fastmargin.compat.lightgbm._metrics import objective_name
from fastmargin.compat.lightgbm._parameters import Settings

TAKE_ROOTS = ("l2", "l1", "mape", "fair", "quantile")  # the objectives that reg_sqrt applies to


def settled(settings: Settings, say: Callable[[str], None] = lambda _: None) -> Settings:
    """The settings that are in force. `say` is told of each one that is overruled."""
    s = dict(settings)
    if s["boosting"] == "goss":
        s |= {"boosting": "gbdt", "data_sample_strategy": "goss"}
    if s["path_smooth"] > 1e-15 and s["min_data_in_leaf"] < 2:
        say("min_data_in_leaf has been increased to 2, which path_smooth needs.")
        s["min_data_in_leaf"] = 2
    if s["feature_fraction_bynode"] != 1 and s["monotone_constraints_method"] != "basic":
        say('With feature_fraction_bynode, monotone_constraints_method is "basic", as in LightGBM.')
        s["monotone_constraints_method"] = "basic"
    if 0 < s["max_depth"] <= s["monotone_penalty"]:
        say("Monotone penalty greater than tree depth: the monotone columns will not be split.")
    if s["bagging_by_query"] and s["data_sample_strategy"] == "goss":
        say("bagging_by_query has no effect under GOSS.")
        s["bagging_by_query"] = False
    if s["reg_sqrt"] and objective_name(s) not in TAKE_ROOTS:
        say(f"reg_sqrt has no effect under this objective; it suits {', '.join(TAKE_ROOTS)}.")
    if min(s["pos_bagging_fraction"], s["neg_bagging_fraction"]) < 1 and not bags_by_class(s):
        say(
            "pos_bagging_fraction and neg_bagging_fraction have no effect: they need the binary "
            "objective and bagging_freq, and neither GOSS nor bagging_by_query."
        )
    return s


def bags_by_class(s: Settings) -> bool:
    return (
        min(s["pos_bagging_fraction"], s["neg_bagging_fraction"]) < 1
        and objective_name(s) == "binary_logloss"
        and s["bagging_freq"] > 0
        and s["data_sample_strategy"] == "bagging"
        and not s["bagging_by_query"]
    )


def check_conflicts(s: Settings) -> None:
    """Of settled settings."""
    bags = s["bagging_freq"] > 0 and s["bagging_fraction"] < 1
    if s["linear_tree"] and s["zero_as_missing"]:
        raise ValueError("zero_as_missing must be false when fitting linear trees (linear_tree).")
    if s["linear_tree"] and objective_name(s) == "l1":
        raise ValueError("Cannot use regression_l1 objective when fitting linear trees.")
    if s["data_sample_strategy"] == "goss":
        if bags:
            raise ValueError("Cannot use bagging in GOSS: leave bagging_fraction at 1.")
        top, other = s["top_rate"], s["other_rate"]
        if not (top > 0 and other > 0 and top + other <= 1):
            raise ValueError(
                f"top_rate and other_rate must be positive, and sum to 1 at most: {top}, {other}."
            )
    elif s["boosting"] == "rf" and not (bags or s["feature_fraction"] < 1):
        raise ValueError(
            'The trees of boosting="rf" would all be the same: set bagging_freq with a '
            "bagging_fraction below 1, or a feature_fraction below 1."
        )
    if s["boosting"] == "rf" and objective_name(s) == "custom":
        raise ValueError('boosting="rf" needs a built-in objective, not a custom one.')
