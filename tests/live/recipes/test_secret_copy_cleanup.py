import pytest

from tests.support.recipes import (
    FIRST_RULES,
    RULES,
    namespace_named,
    secret,
    set_annotations,
    set_labels,
)

SOURCE = "shared-secrets"
COPY_TO = "eventrules.io/copy-to"
ACCEPTS = {"eventrules.io/accept-secrets": "true"}
REMOVES = {"eventrules.io/remove-copies": "true"}
DATA = {"token": "AA=="}
NO_DEFAULT_LIMIT = {"triggers:": "limit: {count: 100, per: 1s}\ntriggers:"}


@pytest.fixture
def source(cluster):
    cluster.new_namespace(SOURCE, REMOVES)
    for name in ("a", "b", "c"):
        cluster.new_namespace(name, ACCEPTS)
    return cluster.create(secret("api", SOURCE, DATA, {COPY_TO: "*"}))


@pytest.fixture
def cleanup(recipe):
    return recipe("secret-copy-cleanup", {"debounce: 1m": "debounce: 50ms", **NO_DEFAULT_LIMIT})


def secrets(cluster):
    found = (each["metadata"] for each in cluster.list("v1", "Secret"))
    return [f"{each['namespace']}/{each['name']}" for each in found if each["namespace"] != SOURCE]


@pytest.mark.parametrize("folder", [RULES, FIRST_RULES], ids=["current", "first-release"])
def test_a_copy_goes_with_either_opt_in_or_its_source(cluster, recipe, source, cleanup, folder):
    recipe("secret-copy", folder=folder).once()
    engine = cleanup.start()
    set_labels(cluster, namespace_named("a"), dict.fromkeys(ACCEPTS))
    engine.wait_for_actions(1)
    assert secrets(cluster) == ["b/api", "c/api"]
    set_annotations(cluster, source, {COPY_TO: "a, c"})
    engine.wait_for_actions(2)
    assert secrets(cluster) == ["c/api"]
    cluster.delete(source)
    engine.wait_for_actions(3)
    assert secrets(cluster) == []


def test_only_copies_go_and_only_if_the_source_namespace_opts_in(cluster, recipe, source, cleanup):
    cluster.create(secret("api", "a", DATA))
    recipe("secret-copy").once()
    copy = cluster.get(secret("api", "b", None))
    cluster.create(secret("clone", "b", copy["data"], labels=copy["metadata"]["labels"]))
    set_labels(cluster, secret("api", "c", None), {"eventrules.io/copy": None})
    cluster.delete(source)

    set_labels(cluster, namespace_named(SOURCE), dict.fromkeys(REMOVES))
    assert cleanup.once().actions() == []
    set_labels(cluster, namespace_named(SOURCE), REMOVES)
    assert cleanup.once().status == 0
    assert secrets(cluster) == ["a/api", "b/clone", "c/api"]


def test_a_source_that_is_back_keeps_its_copies_though_the_watch_lags(
    cluster, recipe, proxy, source
):
    other = cluster.create(secret("other", SOURCE, DATA, {COPY_TO: "a"}))
    recipe("secret-copy").once()
    slow = {"debounce: 1m": "debounce: 3s", **NO_DEFAULT_LIMIT}
    for each in (source, other):
        cluster.delete(each)
    engine = recipe("secret-copy-cleanup", slow).start(watches=2)
    proxy.pause_watches()
    cluster.create(secret("api", SOURCE, DATA, {COPY_TO: "*"}))
    engine.wait_for_actions()
    engine.wait_for(lambda: any(each.path == cluster.path(source) for each in proxy.requests))
    engine.stop()
    assert secrets(cluster) == ["a/api", "b/api", "c/api"]
