import pytest
from threadpoolctl import threadpool_limits


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    """The peers' threads spin, which takes ages on a busy machine."""
    with threadpool_limits(1):
        yield
