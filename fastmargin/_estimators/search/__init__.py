"""The boosters that choose their settings by cross-validation. They may import `boosting`."""
