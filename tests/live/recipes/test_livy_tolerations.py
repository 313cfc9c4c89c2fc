import pytest

from tests.support.cluster import node, pod
from tests.support.recipes import bound_node

TAINT = {"key": "livy-only", "value": "true", "effect": "NoSchedule"}
OWN = {"key": "own", "operator": "Exists"}
BY_LABEL = {"  prefix: livy-session-\n": "", "# labels: spark-app-tag": "labels: spark-app-tag"}


@pytest.mark.parametrize(
    ("edits", "names"),
    [(None, ["livy-session-1-driver"]), (BY_LABEL, ["livy-session-1-driver", "report-driver"])],
    ids=["prefix", "label"],
)
def test_waiting_pods_reach_the_pool(cluster, namespace, recipe, edits, names):
    cluster.new_namespace("livy")
    cluster.create(node("pool", taints=[TAINT]))
    tag = {"spark-app-tag": "a"}
    pods = {
        name: cluster.create(pod(name, "livy", tag, tolerations=[OWN]))
        for name in ("livy-session-1-driver", "report-driver")
    }
    cluster.create(pod("livy-0", "livy"))
    cluster.create(pod("livy-session-2-driver", namespace, tag))
    cluster.create(pod("livy-session-3-driver", "livy", tag, nodeName="pool"))

    assert sorted(recipe("livy-tolerations", edits).once().names()) == names
    for name in names:
        assert bound_node(cluster, pods[name]) == "pool"
        expected = [*pods[name]["spec"]["tolerations"], {**TAINT, "operator": "Equal"}]
        assert cluster.get(pods[name])["spec"]["tolerations"] == expected
