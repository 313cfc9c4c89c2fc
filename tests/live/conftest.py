import pytest

from eventrules.sandbox import ControlPlane
from tests.support.cluster import Cluster
from tests.support.engine import Engines
from tests.support.engine_rules import Maps
from tests.support.proxy import Proxy


@pytest.fixture(scope="session")
def control_plane(tmp_path_factory):
    with ControlPlane(audit_log=tmp_path_factory.mktemp("audit") / "audit.log") as control_plane:
        yield control_plane


@pytest.fixture
def cluster(control_plane):
    with Cluster(control_plane) as cluster:
        yield cluster
        control_plane.start_api_server()  # A test that failed midway must not fail the rest.


@pytest.fixture
def namespace(cluster):
    return cluster.new_namespace()


@pytest.fixture
def proxy(control_plane):
    with Proxy(control_plane) as proxy:
        yield proxy


@pytest.fixture
def engines(tmp_path, proxy, namespace):
    """Engines that reach the server through `proxy`."""
    with Engines(tmp_path, proxy.kubeconfig, namespace) as engines:
        yield engines


@pytest.fixture
def maps(cluster, namespace):
    return Maps(cluster, namespace)
