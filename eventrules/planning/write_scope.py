"""With -n, a rule writes only in those namespaces, and in the ones that it names or allows.

A Namespace counts as being in itself. Other cluster-scoped objects are in none, so -n does not
apply to them.
"""

from collections.abc import Collection, Iterator

from eventrules.kube.objects import Ref
from eventrules.language.expressions.templates import Template
from eventrules.language.rules.rule import Lookup, Rule
from eventrules.planning.actions import PlanError, TargetError
from eventrules.planning.queries import FindResource
from eventrules.planning.triggers.interface import Call, Reach, TriggerKind


def writable_namespaces(rule: Rule, only: Collection[str]) -> frozenset[str] | None:
    """Where a write can go whose namespace the rule does not spell out. None: anywhere.

    A rule with no object needs "*" to write in any namespace of -n, so there it does not lift -n.
    """
    if not only or ("*" in rule.allow_namespaces and not rule.watch.is_delivered):
        return None
    return frozenset((*only, *rule.allow_namespaces)) - {"*"}


def confine_write(kind: TriggerKind, call: Call, target: Ref) -> None:
    """Raises PlanError if the trigger may not write to its target."""
    writable = writable_namespaces(call.scope.rule, call.scope.only_namespaces)
    is_namespace = (target.api_version, target.kind) == ("v1", "Namespace")
    namespace = target.name if is_namespace else target.namespace
    if writable is None or kind.outbound or not namespace or namespace in writable:
        return
    key = "name" if is_namespace else "namespace"
    if kind.reach is Reach.MANIFEST:
        spelled = [call.trigger.body.part("metadata", key)]
    else:
        spelled = [getattr(lookup, key) for lookup in _lookups_of_target(call)]
    if Template(namespace) in spelled:
        return
    why = "is outside the namespaces of -n; to write there, list its namespace in allowNamespaces"
    if kind.reach is Reach.MANIFEST and call.scope.holds_secrets:
        raise PlanError(f"the manifest {why}")  # Secret data may have chosen its name.
    raise TargetError(f"{target} {why}", target)


def _lookups_of_target(call: Call) -> Iterator[Lookup]:
    """Those of its resource that `target` and `forEach` read, directly or through values."""
    trigger, scope = call.trigger, call.scope
    choosing = filter(None, (trigger.target, trigger.for_each))
    for entry in scope.rule.entries_used_by(choosing, through_lookups=False).values():
        if isinstance(entry, Lookup) and not entry.log:
            resource = scope.facts.ask(FindResource(entry.resource))
            if resource == call.target.resource:
                yield entry
