"""Cases in which the obvious rule would act where Argo does not."""

import pytest

from tests.support.argo import (
    LOG,
    OWN,
    dependency,
    done,
    event_source,
    imported,
    k8s,
    manifest,
    old_dialect,
    parameter,
    refusal,
    rules_of,
    sample_pod,
    sensor,
    warnings,
)

WIDE = "MAY FIRE MORE WIDELY"
DELETE = k8s("delete", manifest(), *OWN)


def equals(path, value):
    return {"path": path, "type": "string", "value": [value]}


FAILED = equals("body.status.phase", "Failed")


def test_a_field_with_no_operation_never_matched_so_gives_no_rule():
    source = event_source(filter={"fields": [{"key": "metadata.name", "value": "web"}]})
    assert "fields[0].operation`: without it" in refusal(source, sensor())


@pytest.mark.parametrize(("pattern", "said"), [("web", True), ("^web$", False)])
def test_an_unanchored_field_is_pointed_out(pattern, said):
    fields = [{"key": "metadata.name", "operation": "==", "value": pattern}]
    result = imported(event_source(filter={"fields": fields}), sensor())
    assert ("before v1.1" in warnings(result)) is said


def test_behind_a_gateway_after_start_hides_every_event_of_an_old_object():
    source = event_source(eventTypes=["ADD", "UPDATE", "DELETE"], filter={"afterStart": True})
    result = imported(source, *old_dialect())
    old, new = sample_pod(), sample_pod(created="2026-02-01T00:00:00Z")
    for event in ("ADD", "UPDATE", "DELETE"):
        assert not done(result, old, event=event, old=old)
        assert len(done(result, new, event=event, old=new)) == 1
    assert WIDE not in warnings(result)


def test_a_gateway_sends_no_old_body():
    objects = old_dialect(filters={"data": [equals("oldBody.status.phase", "Pending")]})
    assert "never has this path" in refusal(event_source(eventTypes=["UPDATE"]), *objects)


def test_a_field_selectors_key_cannot_add_terms():
    source = event_source(filter={"fields": [{"key": "a!=b,metadata.name", "value": "web"}]})
    assert "fields[0]`" in refusal(source, *old_dialect())


@pytest.mark.parametrize(
    ("host", "flagged"),
    [("sensor.argo.svc", False), ("sensor-sensor.argo.svc", False), ("other-sensor.argo", True)],
)
def test_a_sensor_that_its_gateway_does_not_seem_to_call_is_flagged(host, flagged):
    gateway, listener = old_dialect()
    gateway["spec"]["subscribers"] = {"http": [f"http://{host}:9300/"]}
    assert (WIDE in warnings(imported(event_source(), gateway, listener))) is flagged


@pytest.mark.parametrize(("more", "held"), [([], False), ([equals("type", "ADD")], True)])
def test_with_update_listed_a_late_match_is_no_wider_unless_the_type_is_tested(more, held):
    filtered = dependency(filters={"data": [FAILED, *more]})
    result = imported(event_source(eventTypes=["ADD", "UPDATE"]), sensor(DELETE, filtered))
    assert rules_of(result)[0].dry_run is held


def test_with_after_start_the_add_rule_uses_up_its_firing_at_first_sight():
    """Otherwise one change would fire both it and the rule for changes."""
    source = event_source(eventTypes=["ADD", "UPDATE"], filter={"afterStart": True})
    template = k8s("patch", manifest("ConfigMap", data={"a": "1"}))
    result = imported(source, sensor(template, dependency(filters={"data": [FAILED]})))
    running, failed = (
        sample_pod(created="2026-02-01T00:00:00Z", status={"phase": phase})
        for phase in ("Running", "Failed")
    )

    def methods(*objects, **occasion):
        return [getattr(each, "method", "log") for each in done(result, *objects, **occasion)]

    assert methods(running) == ["log"]
    assert not rules_of(result)[0].label
    assert methods(failed) == ["log", "POST"]
    assert methods(failed, event="UPDATE", old=running) == ["POST"]


@pytest.mark.parametrize("operation", ["patch", "update", "delete"])
def test_the_namespace_of_another_object_that_exists_is_never_guessed(operation):
    template = k8s(operation, manifest("ConfigMap", data={"a": "1"}))
    objects = event_source(own_namespace="", namespace="team"), sensor(template, own_namespace="")
    assert "--namespace" in refusal(*objects)


def test_an_object_in_no_namespace_supplies_none():
    template = k8s("create", manifest("ConfigMap"), OWN[1])
    assert "in no namespace" in refusal(event_source(resource="namespaces"), sensor(template))


def test_a_new_namespace_is_written_to_with_no_leave_for_others():
    name = parameter("metadata.namespace", dataKey="body.metadata.name")
    template = k8s("create", manifest("ConfigMap"), name)
    result = imported(event_source(resource="namespaces"), sensor(template))
    [write] = done(result, manifest("Namespace"))
    assert write.namespace == "fixed"
    assert "allowNamespaces" not in result.text


def test_triggers_that_can_take_the_object_from_each_other_are_pointed_out():
    both = sensor(k8s("create", manifest("ConfigMap")))
    both["spec"]["triggers"].append({"template": {"name": "second", **LOG}})
    assert "into one rule" not in warnings(imported(event_source(), both))
    both["spec"]["triggers"][1] = {"template": {"name": "second", **DELETE}}
    assert "into one rule" in warnings(imported(event_source(), both))
