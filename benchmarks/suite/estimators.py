"""What users call, with the test loss beside it so that speed is never bought with accuracy."""

from sklearn.metrics import log_loss, mean_squared_error
from workloads import SHAPES, Workload

from fastmargin import Dataset, FastMarginClassifierCV

from .common import QUICK, THREADS, Measured, Model, fitted_model, new_model, workload


def _predictor(model: Model):
    return getattr(model, "predict_proba", model.predict)


def _test_loss(model: Model, data: Workload) -> float:
    loss = log_loss if data.classifies else mean_squared_error
    return float(loss(data.y_test, _predictor(model)(data.X_test)))


class Fit(Measured):
    def prepare(self, shape, threads):
        self.data, self.model = workload(shape), new_model(shape, threads)

    def run(self):
        self.model.fit(self.data.X_train, self.data.y_train)

    def track_test_loss(self, shape, threads):
        self.run()
        return _test_loss(self.model, self.data)

    track_test_loss.unit = "log loss or squared error"


class Predict(Measured):
    def prepare(self, shape, threads):
        self.predict, self.X = _predictor(fitted_model(shape, threads)), workload(shape).X_test

    def run(self):
        self.predict(self.X)


class PredictOneRow(Predict):
    params = (list(SHAPES), [1])

    def prepare(self, shape, threads):
        super().prepare(shape, threads)
        self.X = self.X[:1]


class Shap(Measured):
    def prepare(self, shape, threads):
        self.model, self.X = fitted_model(shape, threads), workload(shape).X_test[:1000]
        self.model.contributions(self.X[:1])  # the first call builds the explainer

    def run(self):
        self.model.contributions(self.X)


class DatasetFromBatches(Measured):
    params = (["small"] if QUICK else ["tall", "wide", "sparse", "categorical"], THREADS)

    def prepare(self, shape, threads):
        data, self.threads = workload(shape), threads
        size = len(data.y_train) // 20
        spans = [slice(start, start + size) for start in range(0, len(data.y_train), size)]
        self.batches = [(data.X_train[span], data.y_train[span]) for span in spans]

    def run(self):
        Dataset.from_batches(self.batches, n_jobs=self.threads, verbose=False)


class MarginSearch(Fit):
    params = (["small"] if QUICK else ["small", "medium", "categorical"], THREADS)
    repeat = (1, 5, 20.0)

    def prepare(self, shape, threads):
        self.data = workload(shape)
        self.model = FastMarginClassifierCV(cv=3, n_jobs=threads, random_state=0)
