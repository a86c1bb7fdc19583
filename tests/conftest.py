import signal

import pytest
from hypothesis import HealthCheck, settings

from fastmargin._kernels.runtime import paths, threads
from fastmargin._kernels.runtime.backoff import Backoff

settings.register_profile(
    "quick",
    max_examples=25,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("quick")


@pytest.fixture(params=paths.AVAILABLE)
def vector_path(request):
    """Run the test once on each vector path that this CPU has."""
    with paths.use(request.param):
        yield request.param


@pytest.fixture
def any_thread_count(monkeypatch):
    """Let n_jobs exceed this machine's CPUs, and keep the threads however few cores they get."""
    monkeypatch.setattr(threads, "usable_cpus", lambda physical: 64)
    monkeypatch.setattr(Backoff, "threads", lambda self, size, active, cores, now: active)


@pytest.fixture(autouse=True, scope="session")
def ctrl_c_raises():
    """A process that a shell starts in the background inherits an ignored SIGINT."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
