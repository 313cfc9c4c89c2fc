"""Resources that do not exist, or cannot be used as the rule uses them."""

from collections.abc import Iterator

from eventrules.analysis.guesses import Resolved, resolve_offline
from eventrules.analysis.origins import WATCHED
from eventrules.analysis.uses import lookup_path, references_in, used_lookups
from eventrules.kube.json import is_template
from eventrules.kube.objects import Resource, has_namespace
from eventrules.language.rules.rule import Event, Rule
from eventrules.language.selectors import is_dns_label
from eventrules.language.trees import Fault
from eventrules.planning.queries import FindKind, FindResource


def watched_resource(rule: Rule, resolved: Resolved) -> Resource | None:
    return resolved.resources.get(FindResource(rule.watch.resource))


def resources_by_name(rule: Rule, resolved: Resolved) -> dict[str, Resource]:
    """Of the watched object and each lookup. One that is not known stands as a custom resource."""
    named = {name: lookup.resource for name, lookup in used_lookups(rule).items()}
    return {
        name: resolved.resources.get(FindResource(text))
        or Resource("", "", "", text, True, is_guess=True)
        for name, text in {WATCHED: rule.watch.resource, **named}.items()
    }


def unknown_resources(rule: Rule, resolved: Resolved, *, on_cluster: bool) -> Iterator[Fault]:
    otherwise = "install its definition" if on_cluster else "give a custom resource its full group"
    for path, reference in references_in(rule):
        if reference not in resolved.unknown:
            continue
        if isinstance(reference, FindResource) and resolved.is_category(reference):
            cause = f"`{reference.name}` is a category of resources, which only kubectl expands"
            several = "list them" if path[0] == "watch" else "repeat the lookup"
            yield Fault(path, cause, f"name one resource, such as pods; for several, {several}")
        else:
            yield Fault(path, resolved.unknown[reference], f"correct the name, or {otherwise}")


def missing_groups(rule: Rule, resolved: Resolved) -> Iterator[Fault]:
    for path, reference in references_in(rule):
        if isinstance(reference, FindResource) and reference in resolved.ungrouped:
            cause = f"`{reference.name}` is not built in, so its API group is needed"
            yield Fault(path, cause, "write it as PLURAL.GROUP, or add --cluster or --crd FILE")


def scope_faults(rule: Rule, resolved: Resolved) -> Iterator[Fault]:
    key = rule.watch.namespace_key
    for each in rule.per_resource() if key else ():
        if (watched := watched_resource(each, resolved)) and not has_namespace(watched):
            cause = f"{watched} are in no namespace, so the rule would never start"
            fix = f"remove `{key}`" if each is rule else f"give {watched} a rule without `{key}`"
            yield Fault(("watch", key), cause, fix)


def repeated_resources(rule: Rule, resolved: Resolved) -> Iterator[Fault]:
    found = [watched_resource(each, resolved) for each in rule.per_resource()]
    for index, resource in enumerate(found):
        if resource and str(resource) in map(str, found[:index]):
            yield Fault(("watch", "resource", index), f"{resource} are listed twice", "remove one")


def nameless_logs(rule: Rule) -> list[Fault]:
    """The `logs` entries that would take the name of a watched object that is no pod."""
    paths = [
        lookup_path(name, lookup)
        for name, lookup in used_lookups(rule).items()
        if lookup.log and not lookup.log.names_pod
    ]
    if not paths:
        return []
    resolved = resolve_offline([rule])
    if all(str(watched_resource(each, resolved)) == "pods" for each in rule.per_resource()):
        return []
    cause = "`logs` needs a `name`, unless the rule watches only pods"
    return [Fault(path, cause, "add `name`, with the name of the pod") for path in paths]


def usage_faults(rule: Rule, resolved: Resolved) -> Iterator[Fault]:
    watched = watched_resource(rule, resolved)
    if watched and not watched.is_guess and "watch" not in watched.verbs:
        fix = "watch another resource, and reach this one through the context"
        yield Fault(("watch", "resource"), f"{watched} cannot be watched", fix)
    for name, lookup in used_lookups(rule).items():
        resource = resolved.resources.get(FindResource(lookup.resource))
        if resource is None or resource.is_guess:
            continue
        path, place = lookup_path(name, lookup), lookup.namespace
        lacks_namespace = place.source == "*" if place else _has_no_namespace(watched)
        if lookup.name is not None and resource.namespaced and lacks_namespace:
            yield Fault(path, f"to get one of the {resource} takes a namespace", "name one")
        if lookup.log and not lookup.log.names_pod and rule.watch.events == {Event.DELETE}:
            cause = "on DELETE the pod's log has gone with it, so this is always null"
            yield Fault(path, cause, "read it earlier, such as when the pod has finished")
        if lookup.namespaces and not resource.namespaced:
            yield Fault((*path, "namespaces"), f"{resource} are in no namespace", "remove it")
        if lookup.verb not in resource.verbs:
            yield Fault(path, f"the server offers no `{lookup.verb}` of {resource}", "use another")
        elif lookup.watch and "watch" not in resource.verbs:
            yield Fault((*path[:-1], "watch"), f"{resource} cannot be watched", "remove `watch`")


def placement_faults(rule: Rule, resolved: Resolved) -> Iterator[Fault]:
    watched = watched_resource(rule, resolved)
    for path, reference in references_in(rule):
        made = resolved.resources.get(reference)
        if not isinstance(reference, FindKind) or not made or not made.namespaced:
            continue
        metadata = rule.triggers[int(path[1])].body.source["metadata"]
        if not isinstance(metadata, dict):
            continue
        path, namespace = (*path[:-1], "metadata", "namespace"), metadata.get("namespace")
        if isinstance(namespace, str) and not (is_dns_label(namespace) or is_template(namespace)):
            fix = "use lower-case letters, digits and -; for several, use `forEach`"
            yield Fault(path, "no namespace can have this name", fix)
        if namespace is None and not made.is_guess and _has_no_namespace(watched):
            cause = f"{made} need a namespace, and {watched} are in none"
            yield Fault(path, cause, "add `namespace` to the manifest's metadata")


def _has_no_namespace(resource: Resource | None) -> bool:
    """False where that is not known for certain."""
    return resource is not None and not resource.is_guess and not has_namespace(resource)
