"""Builds Argo Events manifests, imports them, and runs the rules on objects offline."""

import json

from eventrules.analysis.requests import SentRequest
from eventrules.argo.importer import import_rules
from eventrules.language.rules.loader import parse_rules
from eventrules.language.yaml.reader import parse_documents
from eventrules.language.yaml.writer import dump_yaml
from eventrules.offline.deliveries import previewed_request, previewed_tick
from eventrules.offline.preview import preview
from eventrules.offline.saved import SavedObjects
from eventrules.planning.matcher import Matcher
from eventrules.planning.scope import Scope, Subject
from eventrules.planning.triggers import SYNTAX
from tests.support.cluster import pod
from tests.support.plans import NOW, as_saved, effects, scope_of

STRATEGIC = "application/strategic-merge-patch+json"
LOG = {"log": {}}


def argo_object(kind, name, spec, namespace="argo"):
    metadata = {"name": name, **({"namespace": namespace} if namespace else {})}
    return {"apiVersion": "argoproj.io/v1alpha1", "kind": kind, "metadata": metadata, "spec": spec}


def event_source(name="source", own_namespace="argo", **keys):
    event = {"version": "v1", "resource": "pods", "eventTypes": ["ADD"], **keys}
    return source_of("resource", event, name, own_namespace)


def source_of(kind, event, name="source", own_namespace="argo"):
    return argo_object("EventSource", name, {kind: {"event": event}}, own_namespace)


def request_source(kind="webhook", name="source", own_namespace="argo", server=None, **keys):
    server = {"endpoint": "/hook", "port": "12000", "method": "POST", **(server or {})}
    event = server | keys if kind == "webhook" else {"webhook": server, **keys}
    return source_of(kind, event, name, own_namespace)


def dependency(name="dep", source="source", **keys):
    return {"name": name, "eventSourceName": source, "eventName": "event", **keys}


def sensor(template=LOG, *dependencies, name="sensor", own_namespace="argo", **beside):
    trigger = {"template": {"name": "trigger", **template}, **beside}
    spec = {"dependencies": list(dependencies) or [dependency()], "triggers": [trigger]}
    return argo_object("Sensor", name, spec, own_namespace)


def old_dialect(template=LOG, **keys):
    """A Gateway and its Sensor."""
    reference = {"type": "resource", "eventSourceRef": {"name": "source"}}
    old = {"name": "dep", "gatewayName": "gateway", "eventName": "event", **keys}
    return argo_object("Gateway", "gateway", reference), sensor(template, old)


def parameter(dest, operation=None, **src):
    given = {"operation": operation} if operation else {}
    return {"src": {"dependencyName": "dep", **src}, "dest": dest, **given}


OWN = (
    parameter("metadata.name", dataKey="body.metadata.name"),
    parameter("metadata.namespace", dataTemplate="{{ .Input.body.metadata.namespace }}"),
)


def k8s(operation, manifest, *parameters, **keys):
    given = {"operation": operation, "source": {"resource": manifest}, **keys}
    return {"k8s": {**given, "parameters": list(parameters)}}


def manifest(kind="Pod", api_version="v1", metadata=None, **fields):
    metadata = {"name": "fixed", **(metadata or {})}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def as_yaml(*objects):
    return "---\n".join(map(dump_yaml, objects))


def imported(*objects, namespace=""):
    return import_rules(parse_documents(as_yaml(*objects).encode(), "argo.yaml"), namespace)


def rules_of(result):
    assert [str(error) for error in result.errors] == []
    return parse_rules(result.text, "rules.yaml", SYNTAX)


def refusal(*objects):
    """The message for input that gives no rule."""
    result = imported(*objects)
    assert result.rules == []
    [error] = result.errors
    return str(error)


def warnings(result):
    return "\n".join(str(each) for each in result.problems if each.severity == "warning")


def previews(result, body, *others, event="ADD", old=None):
    for rule in rules_of(result):
        if event in {each.value for each in rule.watch.events}:
            scope = scope_of(rule, body, *others, event=event, old=old)
            yield preview(Matcher(rule, scope.subject.watched.resource, NOW), scope)


def done(result, body, *others, **occasion):
    """What the rules would send. None of them may fail."""
    planned = previews(result, body, *others, **occasion)
    return [effect for each in planned for effect in effects(each) if effect]


def after(result, body, *others, **occasion):
    """The one written object, as it would be."""
    [planned] = previews(result, body, *others, **occasion)
    effects(planned)
    [only] = [step.action.after for _, step in planned.steps if step.action.effect]
    return only


def delivered(result, body=None, headers=None, path="/hook", others=(), now=NOW):
    """The previews for a request, and for any tick that is due. Bytes are sent as they are."""
    headers, rules = {"Content-Type": "application/json", **(headers or {})}, rules_of(result)
    sent = body if isinstance(body, bytes) else json.dumps(body or {}).encode()
    request, planned = SentRequest(list(headers.items()), [], sent), []
    for rule in rules:
        delivery = previewed_tick(rule, now)
        if (webhook := rule.watch.webhook) and webhook.path == path:
            delivery = previewed_request(request, webhook, rules, now)
        if delivery:
            tick = None if webhook else rule.watch.source.open_tick(now)
            subject = Subject(rule.watch.level_event, delivery, tick=tick)
            scope = Scope(rule, subject, SavedObjects(others, [rule]).facts, now)
            planned.append(preview(Matcher(rule, delivery.resource, now), scope))
    return planned


def written(result, *request, **occasion):
    """The objects as the rules would leave them. None of the rules may fail."""
    return [
        step.action.after
        for planned in delivered(result, *request, **occasion)
        for effect, (_, step) in zip(effects(planned), planned.steps, strict=True)
        if effect
    ]


def recording(*dependencies, name="sensor", own_namespace="argo", **src):
    """A Sensor that creates a ConfigMap, with the value of `src` as `data.seen`."""
    parameters = [parameter("data.seen", **src)] if src else []
    template = k8s("create", manifest("ConfigMap"), *parameters)
    return sensor(template, *dependencies, name=name, own_namespace=own_namespace)


def sample_pod(name="web-1", namespace="team", created="2026-01-01T00:00:00Z", **keys):
    status = keys.pop("status", {})
    body = pod(name, namespace, **keys) | {"status": status}
    body["metadata"] |= {"uid": f"uid-{name}", "creationTimestamp": created}
    return as_saved(body)
