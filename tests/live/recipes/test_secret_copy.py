from base64 import b64encode

import pytest

from tests.support.proxy import Before, Respond
from tests.support.recipes import FIRST_RULES, namespace_named, secret, warnings

SOURCE = "shared-secrets"
COPY_TO = "eventrules.io/copy-to"
ACCEPTS = {"eventrules.io/accept-secrets": "true"}
NO_RESYNC = {"resync: 1m": "resync: 24h"}
OLD, NEW, OWN = (b64encode(word).decode() for word in (b"old-token", b"new-token", b"own-token"))


@pytest.fixture
def share(cluster):
    cluster.new_namespace(SOURCE)
    return lambda name, to, data=None, **options: cluster.create(
        secret(name, SOURCE, data or {"token": OLD}, {COPY_TO: to}, **options)
    )


def copies(cluster, name):
    return {
        each["metadata"]["namespace"]: each.get("data")
        for each in cluster.list("v1", "Secret")
        if each["metadata"]["name"] == name and each["metadata"]["namespace"] != SOURCE
    }


def test_copies_follow_the_source_and_reach_later_namespaces(cluster, recipe, share):
    cluster.new_namespace("early", ACCEPTS)
    source = share("api", "early, later", {"token": OLD, "extra": OLD}, type="example.com/api")
    rule = recipe("secret-copy", NO_RESYNC)
    engine = rule.start(watches=2)
    engine.wait_for(lambda: copies(cluster, "api") == {"early": source["data"]})
    cluster.new_namespace("later", ACCEPTS)
    engine.wait_for(lambda: copies(cluster, "api").get("later") == source["data"])
    assert {each["type"] for each in cluster.list("v1", "Secret")} == {"example.com/api"}

    cluster.patch(source, {"data": {"token": NEW, "extra": None}})
    current = {"early": {"token": NEW}, "later": {"token": NEW}}
    engine.wait_for(lambda: copies(cluster, "api") == current)
    engine.stop()
    for hidden in (OLD, NEW, "old-token", "new-token"):
        assert hidden not in engine.stdout + engine.stderr
    assert rule.once().names() == []

    cluster.delete(source)
    share("api", "early, later", {"key": OLD})
    assert rule.once().status == 0
    assert copies(cluster, "api") == {"early": {"key": OLD}, "later": {"key": OLD}}


def test_both_sides_must_opt_in(cluster, recipe, share):
    for name in ("named", "name", "tenant"):
        cluster.new_namespace(name, ACCEPTS)
    cluster.new_namespace("unwilling")
    cluster.delete(namespace_named(cluster.new_namespace("closing", ACCEPTS)))
    share("api", "named,unwilling,closing,absent")
    share("public", "*")
    cluster.create(secret("private", SOURCE, {"token": OLD}))
    cluster.create(secret("pushed", "tenant", {"token": OWN}, {COPY_TO: "named"}))
    cluster.create(secret("api", "tenant", {"token": OWN}, labels={"eventrules.io/copy": "true"}))

    assert recipe("secret-copy").once().status == 0
    assert copies(cluster, "api") == {"named": {"token": OLD}, "tenant": {"token": OWN}}
    assert sorted(copies(cluster, "public")) == ["name", "named", "tenant"]
    assert copies(cluster, "private") == {}
    assert list(copies(cluster, "pushed")) == ["tenant"]


def test_an_unrelated_secret_is_never_overwritten(cluster, recipe, proxy, share):
    for name in ("taken", "raced"):
        cluster.new_namespace(name, ACCEPTS)
    source = share("api", "taken,raced")
    cluster.create(secret("api", "taken", {"own": OWN}))
    own = secret("api", "raced", {"own": OWN})
    first_wins = Before(lambda: cluster.request("POST", "/api/v1/namespaces/raced/secrets", own))
    proxy.inject(first_wins, "POST", "/raced/secrets", times=None)
    recipe("secret-copy").once()
    assert copies(cluster, "api") == {"taken": {"own": OWN}, "raced": {"own": OWN}}
    assert any("namespace taken has a Secret" in each for each in warnings(cluster, source))


def test_a_copy_that_cannot_change_holds_up_no_other_namespace(cluster, recipe, share):
    for name in ("frozen", "later"):
        cluster.new_namespace(name, ACCEPTS)
    source = share("api", "frozen")
    rule = recipe("secret-copy")
    rule.once()
    cluster.patch(secret("api", "frozen", None), {"immutable": True})
    cluster.patch(source, {"metadata": {"annotations": {COPY_TO: "*"}}, "data": {"token": NEW}})
    assert rule.once().status == 0
    assert copies(cluster, "api") == {"frozen": {"token": OLD}, "later": {"token": NEW}}
    (message,) = warnings(cluster, source)
    assert "the copy in frozen is immutable" in message


@pytest.mark.parametrize("refusal", [422, 500])
def test_a_receiver_that_refuses_writes_holds_up_no_other(cluster, recipe, proxy, share, refusal):
    for name in ("broken", "working"):
        cluster.new_namespace(name, ACCEPTS)
    source = share("api", "broken,working")
    engine = recipe("secret-copy", NO_RESYNC).start(watches=2)
    engine.wait_for_actions(2)
    faults = [
        proxy.inject(Respond(refusal), method, "/broken/secrets", times=None)
        for method in ("PATCH", "POST")
    ]
    cluster.patch(source, {"data": {"token": NEW}})
    share("added", "*")
    engine.wait_for(lambda: all(each.hits for each in faults))

    cluster.new_namespace("new", ACCEPTS)
    engine.wait_for(lambda: sorted(copies(cluster, "added")) == ["new", "working"])
    cluster.patch(source, {"metadata": {"annotations": {COPY_TO: "broken,working,new"}}})
    served = {"broken": {"token": OLD}, "working": {"token": NEW}, "new": {"token": NEW}}
    engine.wait_for(lambda: copies(cluster, "api") == served)


def test_a_copy_comes_once_the_secret_in_its_way_has_gone(cluster, recipe, share):
    cluster.new_namespace("taken", ACCEPTS)
    own, source = cluster.create(secret("api", "taken", {"own": OWN})), share("api", "taken")
    engine = recipe("secret-copy", {"resync: 1m": "resync: 200ms"}).start(watches=2)
    engine.wait_for(lambda: warnings(cluster, source))
    cluster.delete(own)
    engine.wait_for(lambda: copies(cluster, "api") == {"taken": {"token": OLD}})


def test_in_place_of_the_first_release_it_rewrites_no_copy(cluster, recipe, proxy, share):
    homes = [cluster.new_namespace(labels=ACCEPTS) for _ in range(2)]
    source = share("api", "*")
    recipe("secret-copy", folder=FIRST_RULES).once()
    assert copies(cluster, "api") == {home: {"token": OLD} for home in homes}
    written, rule = proxy.writes(), recipe("secret-copy")
    assert rule.once().status == 0
    assert proxy.writes() == written

    cluster.patch(source, {"data": {"token": NEW}})
    rule.once()
    assert copies(cluster, "api") == {home: {"token": NEW} for home in homes}


def test_a_deleted_or_edited_copy_is_repaired_at_once(cluster, recipe, share):
    homes = [cluster.new_namespace(labels=ACCEPTS) for _ in range(2)]
    share("api", "*")
    engine = recipe("secret-copy", NO_RESYNC).start(watches=2)
    intact = {home: {"token": OLD} for home in homes}
    engine.wait_for(lambda: copies(cluster, "api") == intact)
    cluster.delete(secret("api", homes[0], None))
    cluster.patch(secret("api", homes[1], None), {"data": {"token": OWN}})
    engine.wait_for(lambda: copies(cluster, "api") == intact)
