"""`subresource: status`, under the Roles that `rbac` prints."""

from contextlib import suppress

import pytest
from urllib3.exceptions import ProtocolError

from tests.support.cluster import pod
from tests.support.engine_rules import QUICK_RETRY, rule
from tests.support.recipes import firing_record, set_status
from tests.support.reviews import manifest
from tests.support.waiting import wait_for

GROUP = "status.example.com"
REPORTS = {"resource": f"reports.{GROUP}"}
OLD = {"type": "example.com/old", "status": "False"}
NEW = {"type": "example.com/new", "status": "True"}


def report(name, namespace=None, **body):
    where = {"namespace": namespace} if namespace else {}
    return manifest("Report", f"{GROUP}/v1", body, name=name, **where)


def status_write(kind, sample):
    head = {key: sample[key] for key in ("apiVersion", "kind")} | {"metadata": {"name": "a"}}
    bodies = {
        "patch": {"status": {"conditions": [NEW]}},
        "jsonPatch": [{"op": "add", "path": "/status/conditions/-", "value": NEW}],
        "apply": head | {"status": {"conditions": [NEW]}},
    }
    return {kind: bodies[kind], "subresource": "status"}


def install_reports(cluster, status=True):
    free = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    entry = free | {"required": ["type"], "properties": {"type": {"type": "string"}}}
    keyed = {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"]}
    conditions = {"conditions": {"type": "array", "items": entry, **keyed}}
    schema = free | {"properties": {"status": free | {"properties": conditions}}}
    return cluster.install_crd(GROUP, "Report", "reports", status=status, schema=schema)


@pytest.mark.parametrize("kind", ["patch", "jsonPatch", "apply"])
@pytest.mark.parametrize("resource", ["pods", f"reports.{GROUP}"])
def test_the_status_is_written_once_and_the_label_follows(
    cluster, namespace, proxy, least_privileged, resource, kind
):
    sample = pod("a", namespace, schedulerName="none")
    if resource != "pods":
        install_reports(cluster)
        sample = report("a", namespace, spec={"size": 1})
    before = set_status(cluster, cluster.create(sample), {"conditions": [OLD]})
    engine = least_privileged(rule(status_write(kind, sample), watch={"resource": resource}))

    done = engine.once()

    after, path = cluster.get(sample), cluster.path(sample)
    types = sorted(each["type"] for each in after["status"]["conditions"])
    assert (done.status, types, after["spec"]) == (0, [NEW["type"], OLD["type"]], before["spec"])
    assert [each.path for each in proxy.writes(path)] == [f"{path}/status", path]
    assert firing_record(cluster, sample, "r")
    assert engine.once().actions() == []


def test_a_sync_keeps_the_status_and_sends_nothing_when_it_is_right(
    cluster, namespace, proxy, least_privileged
):
    install_reports(cluster)
    made = cluster.create(report("a", namespace, spec={"size": 1}))
    mirror = {"patch": {"status": {"size": "{{ object.spec.size }}"}}, "subresource": "status"}
    engine = least_privileged(rule(mirror, events="SYNC", watch=REPORTS)).start()
    engine.wait_for_actions(1)
    cluster.patch(made, {"spec": {"size": 2}})
    engine.wait_for_actions(2)
    engine.stop()
    assert (cluster.get(made)["status"], len(proxy.writes("/reports/"))) == ({"size": 2}, 2)


def test_an_apply_sets_the_status_of_what_the_rule_made_and_previews_say_what_it_drops(
    cluster, namespace, engines, maps, least_privileged
):
    def reporting(**status):
        write = {"apply": report("r", status=status), "subresource": "status"}
        return rule({"apply": report("r", spec={"size": 1})}, write, events="SYNC")

    install_reports(cluster)
    maps.create("a")
    assert least_privileged(reporting(kept=1, dropped=2)).once().status == 0

    preview = engines.once(reporting(kept=1), "--dry-run", output="text").stdout
    changed = [line.split() for line in preview.splitlines() if line.strip()[:2] in ("- ", "+ ")]
    assert changed == [["-", "dropped:", "2"]]
    assert engines.once(reporting(kept=1)).status == 0
    after = cluster.get(report("r", namespace))
    assert (after["spec"], after["status"]) == ({"size": 1}, {"kept": 1})


def test_an_apply_of_a_status_creates_nothing(cluster, namespace, maps, least_privileged):
    install_reports(cluster)
    maps.create("a")
    write = {"apply": report("r", status={"size": 1}), "subresource": "status"}
    [failure] = least_privileged(rule(write, retry=QUICK_RETRY)).once().actions()
    assert (failure["outcome"], "not found" in failure["message"]) == ("failed", True)
    assert cluster.get(report("r", namespace)) is None


@pytest.mark.parametrize("kind", ["patch", "jsonPatch", "apply"])
def test_a_resource_without_the_subresource_is_a_failure(cluster, namespace, engines, proxy, kind):
    install_reports(cluster, status=False)
    made = cluster.create(report("a", namespace))
    [failure] = engines.once(rule(status_write(kind, made), watch=REPORTS)).actions()
    assert f"reports.{GROUP} have no status subresource; remove `subresource`" in failure["message"]
    assert proxy.writes("/reports/") == []


def test_an_object_whose_definition_loses_the_subresource_is_not_taken_for_gone(
    cluster, namespace, engines
):
    definition, made = install_reports(cluster), report("a", namespace)
    path = f"{cluster.path(cluster.create(made))}/status"
    keys = {"filter": {"labels": "go"}, "retry": QUICK_RETRY}
    engine = engines.start(rule(status_write("patch", made), watch=REPORTS, **keys))
    cluster.patch(definition, [{"op": "remove", "path": "/spec/versions/0/subresources"}], "json")
    wait_for(lambda: cluster.request("GET", path)[0] == 404)

    cluster.patch(made, {"metadata": {"labels": {"go": "yes"}}})

    failure = engine.wait_for_actions(1, "failed")[0]
    assert "no longer have a status subresource" in failure["message"]


def set_subresource(cluster, definition, made, served):
    """`made` is any object of that definition."""
    subresources = {"status": {}} if served else {}
    change = {"op": "add", "path": "/spec/versions/0/subresources", "value": subresources}
    cluster.patch(definition, [change], "json")

    def has_changed():
        with suppress(ProtocolError):  # The server may drop a request while it changes handlers.
            return (cluster.request("GET", f"{cluster.path(made)}/status")[0] == 200) is served
        return False

    wait_for(has_changed)

    def listed():
        return [each["name"] for each in cluster.expect("GET", f"/apis/{GROUP}/v1")["resources"]]

    wait_for(lambda: ("reports/status" in listed()) is served)


@pytest.mark.parametrize("kind", ["patch", "jsonPatch", "apply", "create"])
def test_status_writes_follow_a_definition_that_gains_and_loses_the_subresource(
    cluster, namespace, engines, kind
):
    def writing(name, **options):
        status = {"status": {"by": name}}
        bodies = {
            "patch": status,
            "jsonPatch": [{"op": "add", "path": "/status", "value": status["status"]}],
            "apply": report("{{ object.metadata.name }}", **status),
            "create": report("made", **status),
        }
        write = {kind: bodies[kind], **options}
        return rule(write, name=name, watch=REPORTS, filter={"labels": name}, retry=QUICK_RETRY)

    def fire(name, target):
        cluster.patch(target, {"metadata": {"labels": {name: "yes"}}})
        return wait_for(lambda: [a for a in engine.actions() if a["rule"] == name])[0]

    definition = install_reports(cluster, status=False)
    a, b = (cluster.create(report(name, namespace)) for name in "ab")
    through_subresource = "" if kind == "create" else writing("own", subresource="status")
    engine = engines.start(writing("plain") + writing("later") + through_subresource)

    set_subresource(cluster, definition, a, served=True)
    ignored = fire("plain", a)
    assert ignored["outcome"] == "failed" and "status is a subresource" in ignored["message"]
    if through_subresource:
        assert (fire("own", a)["outcome"], cluster.get(a)["status"]) == ("done", {"by": "own"})

    set_subresource(cluster, definition, a, served=False)
    assert fire("later", b)["outcome"] == "done"
    written = report("made", namespace) if kind == "create" else b
    assert cluster.get(written)["status"] == {"by": "later"}
