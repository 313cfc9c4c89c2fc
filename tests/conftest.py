import os

import pytest
from hypothesis import HealthCheck, settings

from tests.support.endpoint import Endpoint

pytest_plugins = ["tests.support.selection", "tests.support.versions"]

# Taken on import, because tests/support/selection.py changes a variable before any fixture runs.
ORIGINAL_ENVIRONMENT = dict(os.environ)

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def real_environment(tmp_path_factory):
    """Hide the user's clusters from every test. Gives the original variables, for installers."""
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(home))
        patch.setenv("KUBECONFIG", str(home / "no-kubeconfig"))
        # Or each of the many commands that tests run would compile the whole package anew.
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        for name in ("KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT"):
            patch.delenv(name, raising=False)
        yield ORIGINAL_ENVIRONMENT


@pytest.fixture
def endpoint():
    with Endpoint() as endpoint:
        yield endpoint
