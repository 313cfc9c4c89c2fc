import pytest

from tests.support.admission import printed_policies
from tests.support.cluster import node, pod, priority_class
from tests.support.recipes import bound_node
from tests.support.versions import needs_admission_policies
from tests.support.waiting import wait_for

pytestmark = needs_admission_policies
TEAMS = """\
use: team-pool
---
use: team-pool
suffix: web
params: {team: web, label: example.com/pool, class: serving}
"""


@pytest.fixture
def home(cluster):
    cluster.create(node("plain"))
    taint = {"key": "pool", "value": "analytics", "effect": "NoSchedule"}
    cluster.create(node("ours", {"pool": "analytics"}, [taint]))
    return cluster.new_namespace(labels={"eventrules.io/team": "analytics"})


def wait_for_class(cluster, namespace, name):
    """The server learns of a new class a moment later."""
    path, probe = f"/api/v1/namespaces/{namespace}/pods", pod("probe", namespace)

    def is_given():
        status, reply = cluster.request("POST", path, probe, query={"dryRun": "All"})
        return status == 201 and reply["spec"].get("priorityClassName") == name

    wait_for(is_given)


def test_a_pod_gets_the_pool_and_once_it_exists_the_class(cluster, home, admit):
    admit("team-pool")
    early = cluster.create(pod("early", home))
    assert "priorityClassName" not in early["spec"]
    cluster.create(priority_class("analytics", 500))
    wait_for_class(cluster, home, "analytics")
    later = cluster.create(pod("later", home))
    assert later["spec"]["priority"] == 500
    assert [bound_node(cluster, each) for each in (early, later)] == ["ours", "ours"]


def test_a_pod_keeps_its_own_choices(cluster, namespace, home, admit):
    cluster.create(priority_class("urgent", 900))
    cluster.create(priority_class("analytics", 500))
    admit("team-pool")
    wait_for_class(cluster, home, "analytics")
    agent = pod("agent", home)
    owner = {"apiVersion": "apps/v1", "kind": "DaemonSet", "name": "agent", "uid": "u1"}
    agent["metadata"]["ownerReferences"] = [owner]
    for each, selector, priority in (
        (pod("class", home, priorityClassName="urgent"), {"pool": "analytics"}, 900),
        (pod("pool", home, nodeSelector={"pool": "gpu"}), {"pool": "gpu"}, 500),
        (pod("pinned", home, nodeName="plain"), None, 500),
        (agent, None, 500),
        (pod("outside", namespace), None, 0),
    ):
        spec = cluster.create(each)["spec"]
        assert (spec.get("nodeSelector"), spec["priority"]) == (selector, priority), each


def test_each_team_gets_its_own_pool_and_class(cluster, home, policies, tmp_path):
    web = cluster.new_namespace(labels={"eventrules.io/team": "web"})
    for name in ("analytics", "serving"):
        cluster.create(priority_class(name, 500))
    (tmp_path / "teams.yaml").write_text(TEAMS)
    policies.install(printed_policies(tmp_path / "teams.yaml"))
    wait_for_class(cluster, home, "analytics")
    wait_for_class(cluster, web, "serving")
    for each, selector in (
        (pod("a", home), {"pool": "analytics"}),
        (pod("b", web), {"example.com/pool": "web"}),
        (pod("c", web, nodeSelector={"example.com/pool": "gpu"}), {"example.com/pool": "gpu"}),
    ):
        assert cluster.create(each)["spec"]["nodeSelector"] == selector


def test_a_global_default_class_counts_as_the_pods_own(cluster, namespace, home, admit):
    cluster.create(priority_class("analytics", 500))
    admit("team-pool")
    wait_for_class(cluster, home, "analytics")
    cluster.create(priority_class("usual", 10, globalDefault=True))
    wait_for_class(cluster, namespace, "usual")
    assert cluster.create(pod("report", home))["spec"]["priorityClassName"] == "usual"
