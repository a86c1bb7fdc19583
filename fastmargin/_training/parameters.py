"""Every parameter of boosting, under the native estimators' names."""

from fastmargin._data import bin_settings
from fastmargin._parameters import Rules
from fastmargin._training import settings

RULES: Rules = {**settings.RULES, **bin_settings.RULES}
