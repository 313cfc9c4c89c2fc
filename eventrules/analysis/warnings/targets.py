"""Triggers that cannot act on their target, or that have another than their author meant."""

from collections.abc import Iterator

from eventrules.analysis.guesses import Resolved
from eventrules.analysis.origins import WATCHED, target_origins
from eventrules.analysis.resources import resources_by_name
from eventrules.kube.json import as_map
from eventrules.language.rules.rule import Event, Lookup, Rule, Trigger
from eventrules.language.trees import Fault
from eventrules.planning.triggers import KINDS
from eventrules.planning.triggers.interface import Reach


def faults(rule: Rule, resolved: Resolved) -> Iterator[Fault]:
    resources = resources_by_name(rule, resolved)
    for index, trigger, origins in target_origins(rule):
        for key, cause, fix in _faults(rule, trigger, origins):
            yield Fault(("triggers", index, key), cause, fix)
        kinds = sorted({str(resources[name]) for name in origins})
        if KINDS[trigger.kind].subresource == "eviction" and kinds and "pods" not in kinds:
            cause = f"only pods can be evicted, not {kinds[0]}"
            fix = "use `delete`, or list the pods in the context and make each the `target`"
            yield Fault(("triggers", index, trigger.kind), cause, fix)


def _faults(rule: Rule, trigger: Trigger, origins: list[str]) -> Iterator[tuple[str, str, str]]:
    writes = KINDS[trigger.kind].reach is Reach.TARGET
    if not origins:
        cause = "the target is neither the watched object nor a looked-up one"
        if rule.watch.is_delivered:
            cause = "the target is not a looked-up object"
        yield "target", cause, "give the whole object, from a `get` or `list` in the context"
    named = rule.context.get(str(trigger.target))
    if isinstance(named, Lookup) and named.name is None:
        fix = f"write `forEach: {trigger.target}` and `target: item`"
        yield "target", "the target is a list, not an object", fix
    if writes and trigger.for_each and not trigger.target and _ignores_item(rule, trigger):
        cause = f"this `{trigger.kind}` acts on the watched object, not on the items of `forEach`"
        yield "forEach", cause, "add `target: item`"
    elif rule.watch.events == {Event.DELETE} and writes and origins == [WATCHED]:
        cause = f"on DELETE the watched object is gone, so this `{trigger.kind}` is always skipped"
        yield trigger.kind, cause, "give it a `target` from the context, or watch another event"
    if rule.watch.events == {Event.DELETE} and trigger.owned:
        cause = "on DELETE the owner is gone, so the garbage collector would remove this at once"
        yield "owned", cause, "remove `owned`"
    if trigger.options.get("watch") and "force" not in trigger.options and _sets_fields(trigger):
        cause = "whoever changes a field then owns it, so this `apply` would fail to change it back"
        yield "watch", cause, "add `force: true`; to mend only a deletion, say `force: false`"


def _sets_fields(trigger: Trigger) -> bool:
    manifest = trigger.body.source
    metadata = as_map(manifest["metadata"]).keys() - {"name", "generateName", "namespace"}
    return bool(metadata or manifest.keys() - {"apiVersion", "kind", "metadata"})


def _ignores_item(rule: Rule, trigger: Trigger) -> bool:
    read = [*trigger.body.expressions, *trigger.when]
    read += [each for entry in rule.entries_used_by(read).values() for each in entry.expressions]
    return not any("item" in each.names for each in read)
