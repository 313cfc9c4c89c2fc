import pytest

from eventrules.sandbox import ControlPlane
from tests.support.admission import Policies
from tests.support.cluster import Cluster
from tests.support.deliveries import Replicas
from tests.support.engine import Engines
from tests.support.engine_rules import Maps
from tests.support.kubelet import Kubelet
from tests.support.proxy import Proxy
from tests.support.recipes import RULES
from tests.support.roles import with_printed_roles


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
def kubelet(cluster, control_plane):
    with Kubelet(cluster, control_plane) as kubelet:
        yield kubelet


@pytest.fixture
def policies(cluster):
    with Policies(cluster) as policies:
        yield policies


@pytest.fixture
def maps(cluster, namespace):
    return Maps(cluster, namespace)


@pytest.fixture
def replicas(cluster, engines, proxy):
    """For rules with no object. The server must refuse none of their requests."""
    yield Replicas(cluster, engines, proxy)
    assert [(each.method, each.path) for each in proxy.requests if each.status == 403] == []


@pytest.fixture
def least_privileged(cluster, engines, proxy):
    """`with_printed_roles` for a rule's text. The server must refuse none of the requests."""
    yield lambda text, *options: with_printed_roles(
        cluster, engines, proxy, engines.write(text), *options
    )
    assert [(each.method, each.path) for each in proxy.requests if each.status == 403] == []


@pytest.fixture
def recipe(cluster, engines, proxy):
    """`recipe(name)` has `start` and `once`, which run with just the RBAC that `rbac` prints.

    `edits` are replacements in the recipe's text. Without a name, it is the whole folder.
    `folder` may be that of a release.
    """

    def prepare(name=None, edits=None, folder=RULES):
        path = folder / f"{name}.yaml" if name else folder
        if edits:
            text = path.read_text()
            for old, new in edits.items():
                assert old in text
                text = text.replace(old, new)
            path = engines.write(text, path.name)
        return with_printed_roles(cluster, engines, proxy, path)

    yield prepare
    assert [(each.method, each.path) for each in proxy.requests if each.status == 403] == []
