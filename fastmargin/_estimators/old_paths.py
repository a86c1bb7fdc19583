"""Module paths that released pickles hold, and the modules that now stand for them.

Such pickles also name `_training.densities` and `_training.convex.kernels`, which must not move
without a line here.
"""

import sys

from fastmargin._estimators.toolbox import density, histogram_boost, kernel, linear, minimum_cost

for _module in (density, histogram_boost, kernel, linear, minimum_cost):
    sys.modules[_module.__name__.replace(".toolbox", "")] = _module
