"""Stand in for XGBoost's engine, underneath its DMatrix and its Booster.

`train`, `cv`, the callbacks and the estimators run unchanged. Each object holds a real handle, but
a matrix's lacks the values, and a booster's lacks our trees. So XGBoost still checks, warns and
answers about fields, names and parameters itself. Whatever else asks for `handle` gets it complete.
"""

from fastmargin.accel._patches import Patches
from fastmargin.accel._xgboost import boosters, matrix_calls, prediction_calls, training_calls


def patch(patches: Patches) -> None:
    for calls in (matrix_calls, boosters, training_calls, prediction_calls):
        calls.patch(patches)


def hand_back() -> None:
    boosters.hand_back()
    matrix_calls.hand_back()
