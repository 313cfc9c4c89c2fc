"""A 404 means that an object is gone only if the API server says so of that object."""

import pytest

from tests.support.engine_rules import LOG_VALUE, QUICK_RETRY, STAMP, logged, rule
from tests.support.faults import Respond
from tests.support.operations import LISTEN, Listener
from tests.support.waiting import wait_for

GROUP = "routes.example.com"
OWNERS = f"owners.{GROUP}"
NO_ROUTE = Respond(404, "404 page not found")
PATIENT = {"attempts": 1000, "delay": "10ms", "maxDelay": "100ms"}
ROOMY = {"count": 100, "per": "1s"}


@pytest.fixture
def owners(cluster, namespace):
    return Owners(cluster, namespace)


class Owners:
    """A custom resource in v1beta1, until an upgrade serves it in v1 alone."""

    def __init__(self, cluster, namespace):
        self._cluster, self._namespace, self._version = cluster, namespace, "v1beta1"
        self._definition = cluster.install_crd(GROUP, "Owner", "owners", version=self._version)

    def named(self, name):
        metadata = {"name": name, "namespace": self._namespace}
        return {"apiVersion": f"{GROUP}/{self._version}", "kind": "Owner", "metadata": metadata}

    def upgrade(self):
        [old] = self._definition["spec"]["versions"]
        versions = [{**old, "served": False, "storage": False}, {**old, "name": "v1"}]
        edited = self._cluster.patch(self._definition, {"spec": {"versions": versions}})
        self._cluster.wait_until_served(edited)
        wait_for(lambda: self._cluster.request("GET", f"/apis/{GROUP}/v1beta1/owners")[0] == 404)
        self._version = "v1"


@pytest.mark.parametrize(
    "lookup",
    [
        {"get": {"resource": OWNERS, "name": "{{ object.data.owner }}"}},
        {"list": {"resource": OWNERS, "fields": "metadata.name={{ object.data.owner }}"}},
    ],
    ids=["get", "list"],
)
def test_an_upgraded_definition_makes_no_orphans(cluster, engines, maps, owners, lookup):
    cluster.create(owners.named("alive"))
    triggers = {"when": "owner", **STAMP}, {"when": "!owner", "delete": {}}
    engine = engines.start(rule(*triggers, context={"owner": lookup}, limit=ROOMY))
    maps.create("before", owner="alive")
    engine.wait_for_actions()

    owners.upgrade()
    maps.create("after", owner="alive")
    maps.create("orphan", owner="dead")

    engine.wait_for_actions(3)
    assert maps.names() == ["after", "before"]


def test_waiting_work_follows_the_watched_resource_to_its_new_version(
    cluster, engines, proxy, owners
):
    cluster.create(owners.named("a"))
    outage = proxy.inject(Respond(503), "PATCH", "/v1beta1/", times=None)
    mark = {"patch": {"spec": {"seen": True}}}
    engine = engines.start(rule(mark, watch={"resource": OWNERS}, retry=PATIENT))
    wait_for(lambda: outage.hits)
    owners.upgrade()
    outage.remove()
    engine.wait_for_actions()
    assert cluster.get(owners.named("a"))["spec"] == {"seen": True}


@pytest.mark.parametrize("lookup", [{"get": {"name": "a"}}, {"list": {}}], ids=["get", "list"])
def test_a_write_in_doubt_follows_its_target_to_the_new_version(
    cluster, engines, proxy, maps, owners, lookup
):
    cluster.create(owners.named("a"))
    maps.create("m")
    outage = proxy.inject(Respond(503), "PATCH", "/v1beta1/", times=None)
    context = {"found": {verb: {"resource": OWNERS, **keys} for verb, keys in lookup.items()}}
    mark = {"forEach": "found", "target": "item", "patch": {"spec": {"seen": True}}}
    engine = engines.start(rule(mark, context=context, retry=PATIENT))
    wait_for(lambda: outage.hits)
    owners.upgrade()
    outage.remove()
    engine.wait_for_actions()
    assert cluster.get(owners.named("a"))["spec"] == {"seen": True}


def test_a_new_version_of_the_watched_resource_is_no_update(cluster, engines, owners):
    for name in ("same", "changed"):
        cluster.create(owners.named(name))
    tell = {"log": "{{ object.metadata.name }}"}
    engine = engines.start(rule(tell, events="UPDATE", watch={"resource": OWNERS}))
    owners.upgrade()
    engine.wait_for_log(" listed ", 2)
    cluster.patch(owners.named("changed"), {"spec": {"edited": True}})
    engine.wait_for(lambda: "changed" in logged(engine))
    assert logged(engine.stop()) == ["changed"]


@pytest.mark.parametrize("answer", [NO_ROUTE, Respond(404)], ids=["text", "nameless Status"])
@pytest.mark.parametrize("trigger", [STAMP, LOG_VALUE], ids=["patch", "label"])
def test_a_patch_that_a_gateway_answers_with_404_is_retried(engines, maps, proxy, trigger, answer):
    maps.create("a")
    proxy.inject(answer, "PATCH")
    assert engines.once(rule(trigger, retry=QUICK_RETRY)).status == 0
    assert [each.status for each in proxy.writes()] == [404, 200]
    assert list(maps.labels("a")) == ["done.eventrules.io/r"]


@pytest.mark.parametrize("answer", [NO_ROUTE, Respond(200, "<html>Log in</html>")], ids=str)
def test_a_delete_that_only_a_gateway_has_answered_is_retried(engines, maps, proxy, answer):
    maps.create("a")
    proxy.inject(answer, "DELETE")
    assert engines.once(rule({"delete": {}}, retry=QUICK_RETRY, limit=ROOMY)).names() == ["a"]
    assert maps.names() == []


def test_a_404_after_a_lost_reply_is_not_taken_for_the_deletion(engines, maps, proxy):
    maps.create("a")
    proxy.inject(Respond(502), "DELETE")
    proxy.inject(NO_ROUTE, "GET", "/configmaps/a")
    assert engines.once(rule({"delete": {}}, retry=QUICK_RETRY, limit=ROOMY)).names() == ["a"]
    assert maps.names() == []


def test_a_lasting_404_is_a_visible_failure(engines, maps, proxy):
    maps.create("a")
    proxy.inject(NO_ROUTE, "PATCH", times=None)
    engine = engines.once(rule(STAMP, retry=QUICK_RETRY))
    assert (engine.status, engine.names("failed")) == (1, ["a"])


def test_a_list_that_a_gateway_answers_with_404_is_not_sent_in_a_storm(engines, maps, proxy):
    maps.create("a")
    proxy.inject(NO_ROUTE, "GET", "/configmaps")
    engine = engines.spawn(rule(STAMP), *LISTEN)
    engine.wait_for_actions()
    refused, served, *_ = (each for each in proxy.requests if each.path.endswith("/configmaps"))
    assert served.time - refused.time >= 1
    Listener(engine).wait_for("watch_state", 1, rule="r", state="watching")
