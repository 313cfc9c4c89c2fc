"""What a rule reads of a request, and the errors of a rule that has no object."""

from collections.abc import Iterator, Sequence

from eventrules.analysis.guesses import Resolved, resolve_offline
from eventrules.analysis.uses import (
    Reference,
    expressions_in,
    lookup_path,
    manifest_kind,
    used_lookups,
)
from eventrules.kube.json import as_map, is_template
from eventrules.kube.objects import has_namespace
from eventrules.language.problems import Problem
from eventrules.language.rules.rule import Rule, Webhook
from eventrules.language.rules.scopes import REQUEST
from eventrules.language.trees import Fault, FieldPath, KeyPath
from eventrules.planning.queries import FindResource
from eventrules.planning.triggers import KINDS
from eventrules.planning.triggers.interface import Reach

_CREDENTIAL_HEADERS = (
    "authorization",
    "cookie",
    "proxy-authorization",
    "webhook-signature",
    "x-gitlab-token",
    "x-hub-signature",
    "x-hub-signature-256",
)
_NEEDS_ALLOWING = (
    "the rule has no object, so a namespace from a placeholder needs `allowNamespaces`",
    'list the namespaces that it may name, or "*" for any',
)


def keys_named(rule: Rule, part: str) -> frozenset[str]:
    """Of `headers` or `query`. No others are stored."""
    return frozenset(keys[1] for _, keys in _reads(rule) if keys[:1] == (part,))


def errors(rule: Rule) -> list[Fault]:
    if not rule.watch.is_delivered:
        return []
    found = [*_missing_targets(rule), *namespace_faults(rule, resolve_offline([rule]))]
    if webhook := rule.watch.webhook:
        unreadable = ((path, _why_unreadable(keys, webhook)) for path, keys in _reads(rule))
        found += (Fault(path, *why) for path, why in unreadable if why)
    return found


def path_conflicts(rules: Sequence[Rule]) -> Iterator[Problem]:
    """A request is checked once, for all the rules on its path."""
    first: dict[str, Rule] = {}
    for rule in rules:
        if webhook := rule.watch.webhook:
            other = first.setdefault(webhook.path, rule)
            if other.watch.webhook != webhook:
                cause = f"`{other.name}` at {other.position()} has this path with another `auth`"
                fix = "give both the same `auth`, or each a path of its own"
                yield Problem(rule.position("watch", "webhook", "auth"), cause, fix)


def _reads(rule: Rule) -> Iterator[tuple[KeyPath, FieldPath]]:
    for path, expression in expressions_in(rule):
        yield from ((path, keys) for keys in expression.keys_read(REQUEST))


def _why_unreadable(keys: FieldPath, webhook: Webhook) -> tuple[str, str] | None:
    match keys:
        case ("body", *_) | ("time",) | ("query", _, *_):
            return None
        case ("headers", name, *_) if name.lower() in (*_CREDENTIAL_HEADERS, webhook.auth.header):
            return f"the header {name} holds a credential, which no rule gets", "leave it to `auth`"
        case ("headers", name, *_) if name != name.lower():
            return "the names of headers are in lower case", f'write "{name.lower()}"'
        case ("headers", _, *_):
            return None
        case () | ("headers",) | ("query",):
            cause = "only the headers and query keys that a rule names are stored"
            return cause, 'read request.body, request.headers."x-name" or request.query.name'
    return f"a request has no `{keys[0]}`", "it has `body`, `headers`, `query` and `time`"


def _missing_targets(rule: Rule) -> Iterator[Fault]:
    for index, trigger in enumerate(rule.triggers):
        if KINDS[trigger.kind].reach in (Reach.TARGET, Reach.EVENTS) and not trigger.target:
            cause = f"the rule has no object, so this `{trigger.kind}` needs a `target`"
            fix = "`get` an object in `context`, and write `target: NAME` beside the action"
            yield Fault(("triggers", index, trigger.kind), cause, fix)


def namespace_faults(rule: Rule, resolved: Resolved) -> Iterator[Fault]:
    """Where loading can only guess a resource's scope, a CRD or else planning shows them."""
    if not rule.watch.is_delivered:
        return
    for path, reference, written in _places(rule):
        if (resource := resolved.resources.get(reference)) is None or not has_namespace(resource):
            continue
        key = "namespace" if resource.namespaced else "name"
        # If a placeholder gives all the metadata, it gives the namespace too.
        namespace = written if isinstance(written, str) else as_map(written).get(key)
        if namespace is None and resource.namespaced and not resource.is_guess:
            yield Fault(path, "the rule has no object to take a namespace from", "add `namespace`")
        elif is_template(namespace) and not rule.allow_namespaces:
            yield Fault((*path, key), *_NEEDS_ALLOWING)


def _places(rule: Rule) -> Iterator[tuple[KeyPath, Reference, object]]:
    """Lookups and manifests, each with its `name` and `namespace` as they are written."""
    for name, lookup in used_lookups(rule).items():
        parts = {"name": lookup.name, "namespace": lookup.namespace}
        if written := {key: part.source for key, part in parts.items() if part}:
            yield lookup_path(name, lookup), FindResource(lookup.resource), written
    for index, each in enumerate(rule.triggers):
        if KINDS[each.kind].reach is Reach.MANIFEST:
            path = ("triggers", index, each.kind, "metadata")
            yield path, manifest_kind(each), each.body.source["metadata"]
