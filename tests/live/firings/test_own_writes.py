"""A firing goes on after its own write has ended the match, whatever interrupts it.

Each rule makes such a write, calls an endpoint that is down, and patches its object once more.
They share one engine, and each has an object of its own name.
"""

import base64
import json

import pytest

from tests.support.cluster import config_map, pod
from tests.support.engine_rules import STAMP
from tests.support.handover import LOSS
from tests.support.installation import (
    CALL,
    FINISH,
    MARK,
    TODO,
    UNLABEL,
    End,
    is_finished,
    marks_of,
    next_second,
    only_at,
    scheduled,
    todo_rule,
)
from tests.support.operations import LEASES
from tests.support.proxy import Hold, HoldReply
from tests.support.reviews import manifest

PASSWORD = "correct-horse-battery"
ENCODED = base64.b64encode(PASSWORD.encode()).decode()
SECRETS = {"resource": "secrets"}

# The next process finds these by the mark on the object.
MARKED = ["add", "json-patch", "schedule", "sync", "when"]
# These need the Lease. Each has the kind of its first trigger.
SAVED = {
    "create": "create",
    "followed": "create",
    "from-secret": "patch",
    "label-false": "patch",
    "other-object": "patch",
    "secret-data": "patch",
    "secret-label": "patch",
    "status": "patch",
    "update": "patch",
}
ALL = sorted([*MARKED, *SAVED])


def rules():
    def after(name, first, **keys):
        return todo_rule(name, first, CALL, FINISH, **keys)

    def looking_up(name, **keys):
        return {"other": {"get": {"resource": "configmaps", "name": name}, **keys}}

    def creating(name, **keys):
        create = {"create": {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}}}
        return {"first": create, "when": "!other", "context": looking_up(name, **keys)}

    move = {"patch": {"data": {"moved": "{{ object.data.password }}", "password": None}}}
    copy = {"patch": {"data": {"copy": "{{ login.data.password }}"}}}
    login = {"login": {"get": {"resource": "secrets", "name": "secret-label"}}}
    report = {"subresource": "status", "patch": {"status": {"message": "seen"}}}
    stamp_other = {"when": "!(other.data.stamp)", "context": looking_up("looked-up")}
    return "".join(
        [
            after("add", UNLABEL),
            after("sync", UNLABEL, events="SYNC"),
            after("update", UNLABEL, events="UPDATE"),
            scheduled(after("schedule", UNLABEL), only_at(next_second())),
            after("when", STAMP, when="!(object.data.stamp)"),
            after("json-patch", {"jsonPatch": [{"op": "remove", "path": "/metadata/labels/todo"}]}),
            after("label-false", UNLABEL, label=False),
            after("status", report, when="!(object.status.message)", watch={"resource": "pods"}),
            after("secret-data", move, when="object.data.password", watch=SECRETS),
            after("secret-label", UNLABEL, watch=SECRETS),
            after("from-secret", copy, when="!(object.data.copy)", context=login),
            after("create", **creating("made")),
            after("followed", **creating("made-too", watch=True)),
            after("other-object", STAMP | {"target": "other"}, **stamp_other),
        ]
    )


class Objects:
    """One for each rule. They match once `label` is called."""

    def __init__(self, cluster, namespace):
        def body(name):
            if name.startswith("secret"):
                data = {"data": {"password": ENCODED}}
                return manifest("Secret", body=data, name=name, namespace=namespace)
            if name == "status":
                return pod(name, namespace, schedulerName="none")
            return config_map(name, namespace)

        cluster.create(config_map("looked-up", namespace))
        self._cluster = cluster
        self._made = {name: cluster.create(body(name)) for name in ALL}

    def get(self, name):
        return self._cluster.get(self._made[name])

    def label(self):
        for each in self._made.values():
            self._cluster.patch(each, {"metadata": {"labels": TODO}})

    def annotate(self):
        for each in self._made.values():
            self._cluster.patch(each, {"metadata": {"annotations": {"theirs": "yes"}}})

    def finished(self):
        return [name for name in ALL if is_finished(self.get(name))]

    def marked(self):
        return [name for name in ALL if marks_of(self.get(name))]


@pytest.fixture
def objects(cluster, namespace, proxy):
    """Afterwards, no mark, Event or Lease may have had the password."""
    yield Objects(cluster, namespace)
    bodies = (each.json for each in proxy.writes())
    shown = [json.dumps(b | {"data": None} if isinstance(b, dict) else b) for b in bodies]
    assert not [text for text in shown if PASSWORD in text or ENCODED in text]


def assert_finished_once(names, installation, objects, endpoint, *replicas):
    assert objects.finished() == names
    assert installation.called() == names
    replicas[-1].wait_for(lambda: objects.marked() == [])
    for name in names:
        done = [line for each in replicas for line in each.process.actions("done", name)]
        # A first write whose reply a crash has lost may be in neither log.
        assert [line["trigger"] for line in done[-2:]] == ["http", "patch"], name
        assert len(done) <= 3, name
        calls = (call for call in endpoint.requests if call.json["rule"] == name)
        assert len({call.headers["Idempotency-Key"] for call in calls}) == 1, name
    for output in (each.process.stdout + each.process.stderr for each in replicas):
        assert PASSWORD not in output and ENCODED not in output


def test_someone_elses_edit_does_not_lose_the_later_steps(installation, objects, endpoint, outage):
    engine = installation.install(rules()).start()
    objects.label()
    engine.process.wait_for_actions(len(ALL), "failed")
    assert engine.open_firings() == len(ALL)
    assert marks_of(objects.get("add")) == [f"{MARK}add"] * 2

    objects.annotate()
    tries = len(endpoint.requests)
    engine.wait_for(lambda: {c.json["rule"] for c in endpoint.requests[tries:]} == set(ALL))
    outage.end()
    assert engine.settle(len(ALL)) == [End(name, "done") for name in ALL]
    assert_finished_once(ALL, installation, objects, endpoint, engine)
    assert all("theirs" in objects.get(name)["metadata"]["annotations"] for name in ALL)


def test_the_next_leader_finishes_after_sigterm(installation, objects, endpoint, outage):
    leader = installation.install(rules()).start()
    objects.label()
    installation.wait_for_refusals(leader, ALL)
    leader.stop()
    assert (leader.ends(), objects.finished()) == ([], [])

    objects.annotate()
    outage.end()
    heir = installation.start()
    assert heir.settle(len(ALL)) == [End(name, "done") for name in ALL]
    assert_finished_once(ALL, installation, objects, endpoint, leader, heir)


def test_a_crash_before_the_lease_has_the_firing(installation, objects, endpoint, proxy, outage):
    leader = installation.install(rules()).start()
    installation.wait_for_save()
    unsaved = proxy.inject(Hold(), "PUT", LEASES, times=None)
    objects.label()
    installation.wait_for_refusals(leader, MARKED)
    installation.crash(leader)
    unsaved.remove()

    outage.end()
    heir = installation.start()
    assert heir.settle(len(ALL)) == [End(name, "done") for name in ALL]
    assert_finished_once(ALL, installation, objects, endpoint, leader, heir)


def test_a_crash_before_the_reply_to_the_first_write(
    installation, objects, endpoint, proxy, namespace
):
    leader = installation.install(rules()).start()
    path = f"/namespaces/{namespace}/"
    held = [proxy.inject(HoldReply(), method, path, times=None) for method in ("PATCH", "POST")]
    objects.label()
    leader.wait_for(lambda: sum(r.status in (200, 201) for r in proxy.writes(path)) == len(ALL))
    installation.crash(leader)
    for each in held:
        each.remove()

    heir = installation.start()
    assert heir.settle(len(ALL)) == [End(name, "done") for name in ALL]
    assert_finished_once(ALL, installation, objects, endpoint, leader, heir)


def test_without_a_lease_a_firing_is_finished_from_its_mark_or_reported_as_lost(
    installation, objects, endpoint, outage
):
    first = installation.install(rules(), has_lease=False).start()
    objects.label()
    installation.wait_for_refusals(first, ALL)
    first.stop()
    outage.end()
    second = installation.start()
    second.settle(len(ALL) - len(first.ends()))

    done = [End(name, "done") for name in MARKED]
    lost = [End(name, "lost", ran, "http,patch") for name, ran in SAVED.items()]
    assert sorted(first.ends() + second.ends()) == sorted(done + lost)
    for line in first.lines(LOSS) + second.lines(LOSS):
        event = "UPDATE" if line["rule"] == "update" else "ADD"
        assert (line["event"], line["uid"]) == (event, objects.get(line["rule"])["metadata"]["uid"])
    assert_finished_once(MARKED, installation, objects, endpoint, first, second)
