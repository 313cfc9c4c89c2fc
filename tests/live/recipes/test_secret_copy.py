from base64 import b64encode

import pytest

from tests.support.proxy import Before
from tests.support.recipes import namespace_named, secret, warnings

SOURCE = "shared-secrets"
COPY_TO = "eventrules.io/copy-to"
ACCEPTS = {"eventrules.io/accept-secrets": "true"}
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
    rule = recipe("secret-copy", {"resync: 1m": "resync: 24h"})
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


def test_a_resync_repairs_copies(cluster, recipe, share):
    homes = [cluster.new_namespace(labels=ACCEPTS) for _ in range(2)]
    share("api", "*")
    engine = recipe("secret-copy", {"resync: 1m": "resync: 1s"}).start(watches=2)
    intact = {home: {"token": OLD} for home in homes}
    engine.wait_for(lambda: copies(cluster, "api") == intact)
    cluster.delete(secret("api", homes[0], None))
    cluster.patch(secret("api", homes[1], None), {"data": {"token": OWN}})
    engine.wait_for(lambda: copies(cluster, "api") == intact)
