import pytest

from tests.support.installation import Installation


@pytest.fixture
def installation(cluster, engines, proxy, endpoint, namespace):
    with Installation(cluster, engines, proxy, endpoint, namespace) as installation:
        yield installation


@pytest.fixture
def outage(endpoint):
    """The endpoint answers 503 until `outage.end()`."""

    class Outage:
        def end(self):
            endpoint.refuse(None)

    endpoint.refuse(lambda call: True)
    return Outage()
