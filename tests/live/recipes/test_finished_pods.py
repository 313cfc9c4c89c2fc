from datetime import UTC, datetime, timedelta

from tests.support.cluster import pod
from tests.support.recipes import LONG_AGO, container_status, set_status, terminated


def test_a_pod_goes_an_hour_after_it_finished(cluster, namespace, recipe):
    def create(name, phase, ago=None, labels=None, **status):
        labels = {"eventrules.io/cleanup": "true"} if labels is None else labels
        if ago is not None:
            at = f"{datetime.now(UTC) - timedelta(seconds=ago):%FT%TZ}"
            status["containerStatuses"] = [container_status("main", terminated("Error", at))]
        created = cluster.create(pod(name, namespace, labels, nodeName="n1"))
        set_status(cluster, created, {"phase": phase, **status})

    create("recent", "Succeeded", ago=60)
    create("unlabelled", "Succeeded", ago=7200, labels={})
    create("restarting", "Running", ago=7200)
    create("old", "Succeeded", ago=7200)
    disrupted = {"type": "DisruptionTarget", "status": "True", "lastTransitionTime": LONG_AGO}
    create("evicted", "Failed", conditions=[disrupted])
    engine = recipe("finished-pods").start()
    create("nearly", "Failed", ago=3596)

    engine.wait_for_actions(3)
    left = [each["metadata"]["name"] for each in cluster.list("v1", "Pod", namespace)]
    assert left == ["recent", "restarting", "unlabelled"]
