import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from threadpoolctl import threadpool_limits

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def one_thread():
    """Test workers share the cores, so each keeps to one."""
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def test_data():
    """The folder of published data that we may not redistribute."""
    folder = os.environ.get("WORKBENCH_TEST_DATA")
    if not folder:
        pytest.skip("WORKBENCH_TEST_DATA is unset, so the outside reference data is unavailable")
    return Path(folder)
