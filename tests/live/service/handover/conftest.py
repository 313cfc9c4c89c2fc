import pytest

from tests.support.handover import Site


@pytest.fixture
def site(cluster, engines, proxy, endpoint):
    yield Site(cluster, engines, proxy, endpoint)
    refused = [(each.method, each.path) for each in proxy.requests if each.status == 403]
    assert refused == [], "the release's Roles must be enough"
