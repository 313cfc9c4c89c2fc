import pytest

from eventrules.sandbox import ControlPlane
from tests.support.cluster import Cluster


@pytest.fixture(scope="module")
def control_plane(tmp_path_factory):
    """Its own, with an audit log that holds nothing else, and no node to schedule pods on."""
    with ControlPlane(audit_log=tmp_path_factory.mktemp("audit") / "audit.log") as control_plane:
        yield control_plane


@pytest.fixture
def cluster(control_plane):
    with Cluster(control_plane) as cluster:
        yield cluster
        control_plane.start_api_server()
