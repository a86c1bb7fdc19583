"""The scikit-learn classes: parameters in, a Model kept. What the folders share is here."""
