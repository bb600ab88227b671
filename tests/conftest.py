import pytest
from hypothesis import HealthCheck, settings

# The first example of a test may compile a kernel, so there is no deadline.
settings.register_profile(
    "llard",
    derandomize=True,
    deadline=None,
    max_examples=25,
    database=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("llard")


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    """No test reads or writes the user's cache, or a mirror that the user has set."""
    monkeypatch.setenv("LLARD_CACHE", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.delenv("LLARD_MIRROR", raising=False)
