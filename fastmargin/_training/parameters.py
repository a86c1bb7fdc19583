"""Every parameter of boosting, under the native estimators' names."""

from fastmargin._data import bin_settings
from fastmargin._parameters import Rules
from fastmargin._training import settings
from fastmargin._training.rounds import settings as round_settings

RULES: Rules = {
    **settings.RULES,
    **settings.KIND_RULES,
    **round_settings.RULES,
    **bin_settings.RULES,
}
