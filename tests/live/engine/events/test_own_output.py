"""What the engine writes can come back to it as input."""

import pytest

from tests.support.engine_rules import rule
from tests.support.reviews import manifest

WARNINGS = {"fields": "type=Warning"}


@pytest.fixture
def warn(cluster, namespace):
    def create(name):
        about = {"kind": "Pod", "name": "p", "namespace": namespace}
        body = {"type": "Warning", "reason": "Failed", "involvedObject": about}
        return cluster.create(manifest("Event", body=body, name=name, namespace=namespace))

    return create


@pytest.mark.parametrize("resource", ["events", "events.events.k8s.io"])
@pytest.mark.parametrize("outcome", ["failed", "refused"])
def test_trouble_with_an_event_records_no_event(engines, maps, endpoint, warn, resource, outcome):
    endpoint.reply_with(*[400] * 10_000)
    checks = [{"that": "object.absent", "message": "no"}] if outcome == "refused" else []
    call = {"http": {"url": endpoint.url}}
    engine = engines.start(rule(call, watch={"resource": resource}, filter=WARNINGS, checks=checks))
    warn("first")
    engine.wait_for_actions(1, outcome)
    assert engine.stop().names(outcome) == maps.names("Event") == ["first"]


@pytest.mark.parametrize("resource", ["events", "events.events.k8s.io"])
def test_a_rule_that_answers_each_event_with_another_is_slowed(engines, warn, resource):
    answer = {"event": {"type": "Warning", "message": "seen"}}
    engine = engines.start(rule(answer, watch={"resource": resource}, filter=WARNINGS, label=False))
    warn("first")
    engine.wait_for(lambda: "rule slowed down" in engine.stderr or len(engine.names()) > 60)
    assert "rule slowed down" in engine.stop().stderr
