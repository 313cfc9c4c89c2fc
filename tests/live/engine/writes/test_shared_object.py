"""Rules that patch the same object take turns, and a turn covers only the request."""

import pytest

from tests.support.cluster import pod
from tests.support.engine_rules import STAMP, rule
from tests.support.faults import Respond

LONG_WAITS = {"delay": "1h", "maxDelay": "1h"}
MARK = {"patch": {"data": {"mark": "yes"}}}
LATER = rule(STAMP, filter={"when": "object.data.go"})


def tolerate(key):
    return {"patch": {"spec": {"tolerations": [{"key": key, "operator": "Exists"}]}}}


@pytest.mark.parametrize(("count", "is_listed"), [(5, True), (5, False), (50, False)])
def test_rules_that_patch_one_pod_send_one_request_each(
    engines, cluster, namespace, proxy, count, is_listed
):
    names = {f"r{number}" for number in range(count)}
    rules = "".join(rule(tolerate(n), name=n, watch={"resource": "pods"}) for n in sorted(names))
    manifest = pod("shared", namespace, schedulerName="none")  # Only the rules write to it.
    if is_listed:
        cluster.create(manifest)
    engine = engines.start(rules)
    if not is_listed:
        cluster.create(manifest)
    engine.wait_for_actions(count)
    engine.stop()

    patched = cluster.get(manifest)
    assert names <= {each["key"] for each in patched["spec"]["tolerations"]}
    assert set(patched["metadata"]["labels"]) == {f"done.eventrules.io/{name}" for name in names}
    statuses = [each.status for each in proxy.requests if "/pods/shared" in each.path]
    assert len(statuses) <= count
    assert set(statuses) == {200}


@pytest.mark.parametrize("trouble", ["hangs", "waits for a retry"])
def test_an_http_call_holds_up_no_other_rule_on_the_object(engines, maps, endpoint, trouble):
    if trouble == "hangs":
        endpoint.hang()
    endpoint.reply_with(503)
    call = {"http": {"url": endpoint.url, "timeout": "10m"}}
    last = {"patch": {"data": {"last": "yes"}}}
    engine = engines.start(rule(MARK, call, last, name="slow", retry=LONG_WAITS) + LATER)
    maps.create("a")
    engine.wait_for(lambda: endpoint.requests)
    maps.set("a", go="yes")
    engine.wait_for_actions(rule="r")
    assert maps.data("a") == {"mark": "yes", "go": "yes", "stamp": "yes"}


def test_a_patch_that_waits_for_a_retry_holds_up_no_other_rule_on_the_object(engines, maps, proxy):
    async def fail_the_mark(exchange):
        if b'"mark"' in exchange.record.body:
            await Respond(500)(exchange)
        else:
            await exchange.relay(await exchange.forward())

    patches = proxy.inject(fail_the_mark, "PATCH", times=None)
    engine = engines.start(rule(MARK, name="slow", retry=LONG_WAITS) + LATER)
    maps.create("a")
    engine.wait_for(lambda: patches.hits)
    maps.set("a", go="yes")
    engine.wait_for_actions(rule="r")
    assert maps.data("a") == {"go": "yes", "stamp": "yes"}
