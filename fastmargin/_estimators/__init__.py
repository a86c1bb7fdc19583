"""The scikit-learn classes: parameters in, a Model kept. What the folders share is here."""

from fastmargin._estimators import old_paths as old_paths
