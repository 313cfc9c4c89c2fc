"""The errors of an ADMIT rule: what cannot be translated, and what would get objects refused."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import permutations

from eventrules.analysis.admission.matches import comparisons
from eventrules.analysis.admission.policies import CLASSES, manifests_for, needed_classes
from eventrules.analysis.admission.translation import (
    Translation,
    require_compilable,
    require_room,
    size_of,
)
from eventrules.analysis.guesses import Resolved
from eventrules.analysis.origins import WATCHED
from eventrules.analysis.resource_lists import in_each
from eventrules.analysis.resources import resources_by_name
from eventrules.analysis.warnings import bodies, lists
from eventrules.kube.creation import FROM_PRIORITY_CLASS, LATER_METADATA
from eventrules.kube.field_types import shape_of
from eventrules.kube.json import as_map
from eventrules.kube.merge.directives import PatchError
from eventrules.kube.merge.lists import spelled_out
from eventrules.kube.merge.strategic import merge_map
from eventrules.kube.objects import Resource, is_pod
from eventrules.kube.validation.constraints import KEEP_ONE
from eventrules.kube.validation.fields import MAYBE_NEWER, Validator
from eventrules.kube.validation.resources import CONTAINER_LISTS
from eventrules.language.errors import LanguageError
from eventrules.language.expressions.computed import may_be_equal
from eventrules.language.rules.rule import Rule
from eventrules.language.trees import Fault
from eventrules.language.values import Map
from eventrules.planning.admit.patches import (
    AdmitPatch,
    OwnName,
    PodSpecPatch,
    patches_of,
    pod_specs,
)
from eventrules.planning.admit.pods import CONTAINER, is_complete
from eventrules.planning.admit.requirements import literal_sizing
from eventrules.planning.queries import FindResource

_IN_A_POD = {
    **dict.fromkeys(FROM_PRIORITY_CLASS, ("whose class gives another", "set `priorityClassName`")),
    "nodeName": ("that has a scheduling gate", "choose the node with `nodeSelector`"),
    "ephemeralContainers": ("that has any", "remove it"),
    "overhead": ("whose RuntimeClass gives another", "set `runtimeClassName`"),
}
_ONE_CLASS = "a policy can wait for only one class, and a missing one gets pods refused"
_IN_TEMPLATE = "set it in the workload's template"


def admission_faults(rule: Rule, resolved: Resolved) -> list[Fault]:
    if not rule.watch.at_creation:
        return []
    try:
        # First, so that no time goes into a rule that is far too large.
        require_room(size_of([trigger.body.source for trigger in rule.triggers]))
        faults = _part_faults(rule, resolved)
        if not faults:
            _require_installable(rule, resolved)
    except LanguageError as error:
        return [Fault(error.path or ("triggers",), error.cause, error.fix)]
    return faults


def _require_installable(rule: Rule, resolved: Resolved) -> None:
    names = map(FindResource, rule.watch.resources)
    resources = [resolved.resources[name] for name in names if name in resolved.resources]
    if len(needed_classes(rule, resources)) > 1:
        fix = "set priorityClassName and runtimeClassName in two rules"
        specs = (
            each
            for resource in resources
            for each in pod_specs(patches_of(rule, resource), resource)
        )
        written = next(each.written for each in specs if "runtimeClassName" in each.spec)
        raise LanguageError(_ONE_CLASS, fix, (*written, "runtimeClassName"))
    if len(resources) == len(rule.watch.resources):
        policy = manifests_for(rule, resolved).policy
        require_room(size_of(policy))
        spec = policy["spec"]
        for each in (
            *spec.get("matchConditions", ()),
            *spec.get("variables", ()),
            *spec["mutations"],
        ):
            require_compilable(each.get("jsonPatch", each)["expression"])


def _part_faults(rule: Rule, resolved: Resolved) -> list[Fault]:
    faults = list(in_each(_faults)(rule, resolved))
    if comparisons(rule.watch.namespace_selector):
        cause = "ADMIT cannot translate < or > in `namespaceSelector`"
        faults.append(Fault(("watch", "namespaceSelector"), cause, "list the values with `in`"))
    return list(dict.fromkeys(faults))


def _faults(rule: Rule, resolved: Resolved) -> Iterator[Fault]:
    resource = resources_by_name(rule, resolved)[WATCHED]
    own = {
        path: fault._replace(path=path)
        for index, trigger in enumerate(rule.triggers)
        for fault in _unsettable_fields(resource, as_map(trigger.body.source))
        for path in [("triggers", index, "patch", *fault.path)]
    }
    patches = patches_of(rule, resource)
    warned = (*bodies.faults(rule, resolved), *lists.faults(rule, resolved))
    in_patches = [*own.values(), *(each for each in warned if each.path not in own)]
    in_patches = in_patches or list(literal_sizing(patches, resource).faults(doubts=True))
    in_patches = in_patches or list(_between_triggers(pod_specs(patches, resource)))
    in_patches = in_patches or list(_of_two_kinds(patches, resource))
    for fault in in_patches:
        fix = "remove it: a field that the server does not know would get every match refused"
        yield fault._replace(fix=fix) if fault.fix == MAYBE_NEWER else fault
    found = Translation(rule, resource).faults
    yield from (each for each in found if not (in_patches and each.path[0] == "triggers"))


def _of_two_kinds(patches: list[AdmitPatch], resource: Resource) -> Iterator[Fault]:
    """Fields that exclude each other, though two triggers give them, or one is computed."""
    merged: Map = {}
    for each in patches:
        with suppress(PatchError):  # It is reported of the trigger itself.
            merged = merge_map(merged, spelled_out(each.body), shape_of(resource))
        for fault in Validator(resource, lambda _: False).relation_faults(merged, None):
            if fault.fix == KEEP_ONE:
                yield fault._replace(path=("triggers", each.index, "patch"))
                return


def _between_triggers(specs: list[PodSpecPatch]) -> Iterator[Fault]:
    """What no test of the object could make safe."""
    named = [
        (field, entry["name"], is_complete(entry, CONTAINER), written)
        for each in specs
        for field in CONTAINER_LISTS
        for entry, written in each.containers(field)
        if not isinstance(entry["name"], OwnName)
    ]
    is_literal = all(each.patch.is_literal for each in specs)
    for (field, name, is_new, _), (other_field, other, is_whole, written) in permutations(named, 2):
        if field < other_field and is_new and is_whole and may_be_equal(name, other):
            yield Fault(written, "a container of this rule could have the same name", "rename one")
        elif (field, name) == (other_field, other) and is_new and not (is_whole or is_literal):
            cause = "ADMIT cannot change a container that the same rule adds"
            yield Fault(written, cause, "give it whole, and choose its values with `if`")
    if is_literal:
        return
    for key in CLASSES:
        setting = [each for each in specs if each.spec.get(key)]
        if len({each.spec[key] for each in setting}) > 1:
            yield Fault((*setting[-1].written, key), _ONE_CLASS, "write a rule for each class")
        elif (
            setting and key == "runtimeClassName" and any(e.spec.get("nodeSelector") for e in specs)
        ):
            cause = "this node selector could contradict that of the class"
            written = next(each.written for each in specs if each.spec.get("nodeSelector"))
            yield Fault((*written, "nodeSelector"), cause, "set it in the RuntimeClass")


def _unsettable_fields(resource: Resource, patch: Map) -> Iterator[Fault]:
    """Those that a policy cannot set, because of what the server does before or after it."""
    for key in as_map(patch.get("metadata")):
        if key in (*LATER_METADATA, "name", "namespace"):
            yield Fault(("metadata", key), f"ADMIT cannot set metadata.{key}", "leave it out")
    if as_map(patch.get("metadata")).get("generateName", "") is None:
        cause = "metadata.generateName cannot be removed"
        yield Fault(("metadata", "generateName"), cause, "leave it out")
    for key in sorted(patch.keys() & {"apiVersion", "kind", "status"}):
        yield Fault((key,), f"ADMIT cannot set {key}", "leave it out")
    spec = as_map(patch.get("spec")) if is_pod(resource) else {}
    for key, value in spec.items():
        if key in _IN_A_POD and value is not None:
            which, fix = _IN_A_POD[key]
            yield Fault(("spec", key), f"with {key}, the server would refuse a pod {which}", fix)
    # ServiceAccount admission runs before policies, and takes back nothing that it added.
    if spec.get("automountServiceAccountToken", True) is not True:
        cause = "a pod's token is already mounted when a policy runs, and would stay"
        fix = f"{_IN_TEMPLATE}, or on the ServiceAccount"
        yield Fault(("spec", "automountServiceAccountToken"), cause, fix)
    for key in sorted(spec.keys() & {"serviceAccount", "serviceAccountName"}):
        cause = "a pod already has its account's pull secrets and token volume when a policy runs"
        yield Fault(("spec", key), cause, _IN_TEMPLATE)
