import pytest

from tests.support.cluster import node, pod
from tests.support.recipes import bound_node

TAINT = {"key": "livy-only", "value": "true", "effect": "NoSchedule"}
OWN = {"key": "own", "operator": "Exists"}
SESSION = ["livy-session-1-driver", "nightly-etl-exec-1"]


@pytest.mark.parametrize(
    ("edits", "names"),
    [(None, SESSION), ({"[livy-session-]": "[livy-session-, livy-batch-]"}, [*SESSION, "report"])],
    ids=["sessions", "batches"],
)
def test_waiting_pods_reach_the_pool(cluster, namespace, recipe, edits, names):
    cluster.new_namespace("livy")
    cluster.create(node("pool", taints=[TAINT]))
    tag, batch = {"spark-app-tag": "livy-session-1-a"}, {"spark-app-tag": "livy-batch-1-a"}
    pods = {
        name: cluster.create(pod(name, "livy", labels, tolerations=[OWN]))
        for name, labels in zip([*SESSION, "report"], [None, tag, batch], strict=True)
    }
    cluster.create(pod("livy-0", "livy"))
    cluster.create(pod("livy-session-2-driver", namespace, tag))
    cluster.create(pod("livy-session-3-driver", "livy", tag, nodeName="pool"))

    assert sorted(recipe("livy-tolerations", edits).once().names()) == names
    for name in names:
        assert bound_node(cluster, pods[name]) == "pool"
        expected = [*pods[name]["spec"]["tolerations"], {**TAINT, "operator": "Equal"}]
        assert cluster.get(pods[name])["spec"]["tolerations"] == expected
