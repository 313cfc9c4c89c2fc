"""The resources of saved manifests, and of the rules that are tried on them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from unicodedata import normalize

from eventrules.analysis.guesses import Resolved, is_slip_for, resolve_offline
from eventrules.analysis.uses import Reference, references_in
from eventrules.kube.catalog import Catalog, UnknownResource, builtin_catalog, offline_catalog
from eventrules.kube.objects import Object, Resource
from eventrules.language.rules.rule import Rule
from eventrules.planning.queries import FindKind, FindResource


class SavedCatalog:
    def __init__(self, objects: Sequence[Object], rules: Sequence[Rule]) -> None:
        definitions = [body for body in objects if body["kind"] == "CustomResourceDefinition"]
        self.of_rules = resolve_offline(rules, definitions)
        references = (each for rule in rules for _, each in references_in(rule))
        catalog = offline_catalog(objects, (r.name for r in references if type(r) is FindResource))
        # Lacking a namespace tells the scope of a stored object, but not of one that helm printed.
        stored = {body["kind"] for body in objects if "resourceVersion" in body["metadata"]}
        namespaced = set()
        for reference in _seemingly_namespaced(rules, self.of_rules):
            with suppress(UnknownResource):
                namespaced.add(reference.look_up(catalog))
        self._catalog = Catalog(
            replace(each, namespaced=True)
            if each in namespaced and each.kind not in stored
            else each
            for each in catalog.resources
        )

    def by_kind(self, api_version: str, kind: str) -> Resource:
        try:
            return self._catalog.by_kind(api_version, kind)
        except UnknownResource:
            if guess := self.of_rules.resources.get(FindKind(api_version, kind)):
                return guess
            raise

    def resolve(self, name: str) -> Resource:
        """A name that could be some cluster's custom resource gives one that has no objects."""
        try:
            return self._catalog.resolve(name)
        except UnknownResource:
            if FindResource(name) in self.of_rules.unknown:
                raise
        return Resource("", "", "", name, namespaced=False)

    def watching(self, rule: Rule, resource: Resource) -> Rule | None:
        """The rule as it applies to this resource, if it does."""
        watched = [(self.resolve(each.watch.resource), each) for each in rule.per_resource()]
        kind = resource.group, resource.kind
        return next((each for one, each in watched if (one.group, one.kind) == kind), None)

    def lookalikes(self, resource: Resource) -> Iterator[Resource]:
        """Kinds in the files that seem slips for it, and cannot be custom resources."""
        builtin = {(each.group, each.kind) for each in builtin_catalog().resources}
        for other in self._catalog.resources:
            is_known = "." in other.group or (other.group, other.kind) in builtin
            spelling = normalize("NFKC", other.kind)
            if not is_known and other != resource and is_slip_for(spelling, resource.kind):
                yield other


def _seemingly_namespaced(rules: Sequence[Rule], of_rules: Resolved) -> Iterator[Reference]:
    for reference, resource in of_rules.resources.items():
        if resource.is_guess and resource.namespaced:
            yield reference
    names = (name for rule in rules if rule.watch.namespace_key for name in rule.watch.resources)
    yield from of_rules.ungrouped.intersection(map(FindResource, names))
