"""The losses and the concordance of censored times. These may import `runtime` alone."""
