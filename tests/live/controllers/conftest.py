from contextlib import closing

import pytest

from eventrules.sandbox import ControlPlane
from tests.support.cluster import Cluster


@pytest.fixture(scope="module")
def control_plane():
    with ControlPlane(controllers=True) as control_plane:
        yield control_plane


@pytest.fixture(scope="module")
def cluster(control_plane):
    """Not cleaned between tests, as controllers would put things back. Stay in `namespace`."""
    with closing(Cluster(control_plane)) as cluster:
        yield cluster
