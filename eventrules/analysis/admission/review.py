"""The errors of an ADMIT rule: what cannot be translated, and what would get objects refused."""

from collections.abc import Iterator

from eventrules.analysis.admission.matches import comparisons
from eventrules.analysis.admission.refused import refused_parts
from eventrules.analysis.admission.translation import Translation
from eventrules.analysis.guesses import Resolved
from eventrules.analysis.origins import WATCHED
from eventrules.analysis.warnings import bodies, lists
from eventrules.analysis.warnings.resource_lists import in_each
from eventrules.analysis.warnings.resources import resources_by_name
from eventrules.language.rules.rule import Rule
from eventrules.language.trees import Fault
from eventrules.planning.merge.fields import MAYBE_NEWER
from eventrules.planning.merge.trees import as_map


def admission_faults(rule: Rule, resolved: Resolved) -> list[Fault]:
    if not rule.watch.at_creation:
        return []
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
        for fault in refused_parts(resource, as_map(trigger.body.source))
        for path in [("triggers", index, "patch", *fault.path)]
    }
    warned = (*bodies.faults(rule, resolved), *lists.faults(rule, resolved))
    in_patches = [*own.values(), *(each for each in warned if each.path not in own)]
    for fault in in_patches:
        fix = "remove it: a field that the server does not know would get every match refused"
        yield fault._replace(fix=fix) if fault.fix == MAYBE_NEWER else fault
    found = Translation(rule, resource).faults
    yield from (each for each in found if not (in_patches and each.path[0] == "triggers"))
