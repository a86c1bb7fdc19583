"""What `fastmargin` itself offers."""

# ruff: noqa: F401

import fastmargin.losses as losses
from fastmargin._data.sources.dataset import Dataset
from fastmargin._estimators.boosting.classifier import FastMarginClassifier
from fastmargin._estimators.boosting.imported import (
    ImportedClassifier,
    ImportedRegressor,
    from_lightgbm,
    from_xgboost,
)
from fastmargin._estimators.boosting.regressor import FastMarginRegressor
from fastmargin._estimators.forests.estimators import (
    FastForestClassifier,
    FastForestRegressor,
    FastTreeClassifier,
    FastTreeRegressor,
)
from fastmargin._estimators.ranking.ranker import FastMarginRanker
from fastmargin._estimators.ranking.search import FastMarginRankerCV
from fastmargin._estimators.saving import _restore as _restore
from fastmargin._estimators.saving import load
from fastmargin._estimators.search.cross_validated import (
    FastMarginClassifierCV,
    FastMarginRegressorCV,
)
from fastmargin._estimators.survival.estimator import FastMarginSurvival
from fastmargin._estimators.toolbox.density import DensityClassifier
from fastmargin._estimators.toolbox.histogram_boost import HistogramBoostClassifier
from fastmargin._estimators.toolbox.kernel import KernelMarginClassifier
from fastmargin._estimators.toolbox.linear import LinearMarginClassifier
from fastmargin._estimators.toolbox.minimum_cost import (
    MinimumCostClassifier,
    make_cost_scorer,
    mean_cost,
)
from fastmargin._training.monitoring import Progress
from fastmargin._versions import show_versions
