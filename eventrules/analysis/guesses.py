"""The resources that rules name, as far as they can be told without a cluster."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher

from eventrules.analysis.uses import Reference, manifest_kind, references_in, used_lookups
from eventrules.kube.catalog import UnknownResource, builtin_catalog, offline_catalog
from eventrules.kube.json import as_list, as_map
from eventrules.kube.objects import Object, Resource
from eventrules.language.rules.rule import Rule
from eventrules.planning.queries import FindKind, FindResource
from eventrules.planning.triggers import KINDS
from eventrules.planning.triggers.interface import Reach

_NAME = re.compile(r"([^.]*)\.?(?:(v[0-9]+(?:(?:alpha|beta)[0-9]+)?)\.)?(.*)", re.DOTALL)
_BUILT_IN_CATEGORIES = frozenset({"all", "api-extensions"})
# Well-known custom resources that are in no namespace, though their names do not say so.
_CLUSTER_SCOPED = {
    "gateway.networking.k8s.io": {"gatewayclasses"},
    "karpenter.sh": {"nodeclaims", "nodepools"},
    "kueue.x-k8s.io": {"admissionchecks", "resourceflavors", "workloadpriorityclasses"},
    "scheduling.volcano.sh": {"queues"},
    "snapshot.storage.k8s.io": {"volumesnapshotclasses", "volumesnapshotcontents"},
}


@dataclass(slots=True)
class Resolved:
    """Each reference of the rules is in `resources`, in `unknown` or in `ungrouped`."""

    resources: dict[Reference, Resource] = field(default_factory=dict)
    unknown: dict[Reference, str] = field(default_factory=dict)  # With the reason.
    ungrouped: set[Reference] = field(default_factory=set)  # Perhaps custom, in some group.
    categories: frozenset[str] = _BUILT_IN_CATEGORIES  # kubectl's names for several resources.

    @property
    def guessed(self) -> set[Resource]:
        return {each for each in self.resources.values() if each.is_guess}

    def is_category(self, reference: Reference) -> bool:
        return isinstance(reference, FindResource) and reference.name.lower() in self.categories

    def knows(self, rule: Rule) -> bool:
        return all(reference in self.resources for _, reference in references_in(rule))


def resolve_offline(rules: Sequence[Rule], definitions: Sequence[Object] = ()) -> Resolved:
    """`definitions` are CustomResourceDefinitions. Other custom resources are guessed."""
    catalog = offline_catalog(definitions)
    references = list(dict.fromkeys(each for rule in rules for _, each in references_in(rule)))
    names = [each.name for each in references if isinstance(each, FindResource)]
    resolved, guesses = Resolved(categories=_categories(definitions)), {}
    for reference in references:
        try:
            resolved.resources[reference] = reference.look_up(catalog)
        except UnknownResource as error:
            if guess := _guess(reference, names):
                guesses[reference] = guess
            elif _may_be_custom(reference) and not resolved.is_category(reference):
                resolved.ungrouped.add(reference)
            else:
                resolved.unknown[reference] = str(error)
    placed = {str(guesses[each]) for rule in rules for each in _placed(rule) if each in guesses}
    for reference, guess in guesses.items():
        namespaced = str(guess) in placed or not _seems_cluster_scoped(guess)
        resolved.resources[reference] = replace(guess, namespaced=namespaced, is_guess=True)
    return resolved


def is_slip_for(word: str, meant: str) -> bool:
    """Near enough to be a slip of the fingers, rather than another word."""
    near = SequenceMatcher(None, word.lower(), meant.lower()).ratio() >= 0.75
    return near and abs(len(word) - len(meant)) <= 1


def is_built_in(group: str) -> bool:
    return any(each.group == group for each in builtin_catalog().resources)


def _categories(definitions: Sequence[Object]) -> frozenset[str]:
    names = (as_map(as_map(each.get("spec")).get("names")) for each in definitions)
    return _BUILT_IN_CATEGORIES.union(
        str(category) for each in names for category in as_list(each.get("categories"))
    )


def _guess(reference: Reference, names: list[str]) -> Resource | None:
    if isinstance(reference, FindKind):
        word, (group, _, version) = reference.kind, reference.api_version.rpartition("/")
    else:
        parts = _NAME.fullmatch(reference.name)
        assert parts
        word, version, group = parts[1], parts[2] or "v1", parts[3].lower()
    if is_built_in(group) or "." not in group or not word:
        return None  # The group of a custom resource always has a dot.
    if isinstance(reference, FindResource) and word.islower() and re.search("[^s]s$", word):
        return Resource(group, version, "", word, namespaced=True)
    sample = {"apiVersion": f"{group}/{version}", "kind": word}
    return offline_catalog([sample], names).by_kind(sample["apiVersion"], word)


def _may_be_custom(reference: Reference) -> bool:
    if not isinstance(reference, FindResource):
        return False
    name = reference.name
    builtin = (word for each in builtin_catalog().resources for word in (each.plural, each.kind))
    plain = re.fullmatch(r"[A-Za-z][-A-Za-z0-9]*", name)
    return bool(plain) and not any(is_slip_for(name, word) for word in builtin)


def _placed(rule: Rule) -> Iterable[Reference]:
    """What the rule gives a namespace, which shows that it has one."""
    if rule.watch.namespace_key:
        yield from map(FindResource, rule.watch.resources)
    lookups = used_lookups(rule).values()
    yield from (
        FindResource(each.resource) for each in lookups if each.namespace or each.namespaces
    )
    for trigger in rule.triggers:
        is_manifest = KINDS[trigger.kind].reach is Reach.MANIFEST
        if is_manifest and trigger.body.part("metadata", "namespace"):
            yield manifest_kind(trigger)


def _seems_cluster_scoped(guess: Resource) -> bool:
    says_so = guess.plural.startswith("cluster") and guess.plural != "clusters"
    return says_so or guess.plural in _CLUSTER_SCOPED.get(guess.group, ())
