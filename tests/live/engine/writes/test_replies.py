"""A rule opens a ticket, and writes its number into an annotation."""

from tests.support.engine_rules import QUICK_RETRY, rule
from tests.support.faults import Hold, Respond

NOTE = {"patch": {"metadata": {"annotations": {"ticket": "OPS-{{ ticket.body.number }}"}}}}


def ticket_rule(endpoint):
    endpoint.set_body({"number": 7, "token": "s3cret"})
    return rule({"http": {"url": endpoint.url}, "as": "ticket"}, NOTE, retry=QUICK_RETRY)


def test_a_retry_of_the_patch_does_not_call_again(engines, maps, proxy, endpoint):
    maps.create("a")
    rules = ticket_rule(endpoint)
    _, patch = engines.once(rules, "--dry-run").actions("dry-run")
    assert "depends on the reply `ticket`" in patch["message"] and not endpoint.requests
    proxy.inject(Respond(503), "PATCH", "/configmaps/a", times=2)
    engine = engines.once(rules, "--verbose")
    assert [each.status for each in proxy.writes("/configmaps/a")] == [503, 503, 200]
    assert maps.get("a")["metadata"]["annotations"] == {"ticket": "OPS-7"}
    assert len(endpoint.requests) == 1
    assert "s3cret" not in engine.stdout + engine.stderr


def test_after_a_kill_the_call_repeats_with_the_same_key(engines, maps, proxy, endpoint):
    maps.create("a")
    rules = ticket_rule(endpoint)
    proxy.inject(held := Hold(), "PATCH", "/configmaps/a")
    first = engines.start(rules)
    first.wait_for(lambda: held.arrived)
    first.kill()
    engines.once(rules)
    assert maps.get("a")["metadata"]["annotations"] == {"ticket": "OPS-7"}
    first_key, second_key = (each.headers["Idempotency-Key"] for each in endpoint.requests)
    assert first_key == second_key
