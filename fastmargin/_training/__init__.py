"""The loops that drive the kernels: boosting, forests, stopping, selection."""
