"""The scripts of real work in jobs.py, on the drop-ins, with a tenth of their rows."""

import importlib

from jobs import JOBS

from .common import QUICK, ROUNDS, THREADS, Measured

_SCALE = 0.01 if QUICK else 0.1


class Recipe(Measured):
    params = (list(JOBS), THREADS)
    param_names = ("recipe", "threads")
    repeat = (1, 5, 20.0)

    def prepare(self, recipe, threads):
        self.job = job = JOBS[recipe]
        self.drop_in = importlib.import_module(f"fastmargin.compat.{job.peer}")
        self.data = job.data(None, _SCALE)
        self.options = {"n_jobs": threads, "verbosity": -1 if job.peer == "lightgbm" else 0}
        if QUICK and job.peer == "lightgbm":
            self.options["num_iterations"] = ROUNDS

    def run(self):
        return self.job.run(self.drop_in, self.data, self.options)

    def track_test_loss(self, recipe, threads):
        return float(self.run())

    track_test_loss.unit = "the recipe's loss"
