"""Generated patches give the same object here and on the API server."""

import json
from collections import Counter
from random import Random

import pytest

from eventrules.kube.json import as_list, as_map
from eventrules.kube.merge.directives import PatchError
from eventrules.kube.merge.lists import spelled_out
from eventrules.kube.merge.patch import resolve_patch
from eventrules.kube.validation.writes import write_faults
from tests.support.cluster import PATCH_TYPES
from tests.support.merge_checks import assert_predicted, dry_patch, text
from tests.support.merge_samples import DEPLOYMENT, NODE, POD, SERVICE, WIDGET, Patches, samples
from tests.support.versions import needs_scheduling_gates

PATCHES = 200
DIRECTIVES = ['"delete"', '"replace"', "$setElementOrder", "$deleteFromPrimitiveList"]
DIRECTIVES += ["$retainKeys", "null"]

WITH_GATES = [pytest.param(each, marks=needs_scheduling_gates) for each in (POD, DEPLOYMENT)]
pytestmark = pytest.mark.parametrize(
    "resource", [*WITH_GATES, SERVICE, NODE, WIDGET], ids=lambda resource: resource.kind
)


@pytest.fixture
def create_objects(request, cluster, namespace, resource):
    if resource is WIDGET:
        request.getfixturevalue("widgets")
    return lambda **options: list(map(cluster.create, samples(resource, namespace, **options)))


def sent_straight(cluster, resource, live, patch):
    return dry_patch(
        cluster, live, patch, PATCH_TYPES["merge" if resource is WIDGET else "strategic"]
    )


def in_any_order(value, name=""):
    """Sorts the lists in which a new entry goes last, where the server would put it first."""
    if isinstance(value, dict):
        return {key: in_any_order(part, key) for key, part in value.items()}
    if not isinstance(value, list):
        return value
    entries = list(map(in_any_order, value))
    is_ordered = name in ("containers", "env", "ports")
    return sorted(entries, key=lambda each: each.get("name", "")) if is_ordered else entries


def replaces_an_absent_map(live, patch):
    """The server skips such a map, and we set it."""
    if isinstance(patch, list):
        old = {each.get("name"): each for each in as_list(live) if isinstance(each, dict)}
        entries = (each for each in patch if isinstance(each, dict) and "$patch" not in each)
        return any(replaces_an_absent_map(old.get(each.get("name")), each) for each in entries)
    if not isinstance(patch, dict):
        return False
    if "$patch" in patch:
        return live is None and patch["$patch"] == "replace"
    return any(replaces_an_absent_map(as_map(live).get(key), part) for key, part in patch.items())


class RetainingPatches(Patches):
    """`$retainKeys` is honoured in any map, which lets every kind be tried with it."""

    def map(self, key, *arguments, **options):
        plain = super().map(key, *arguments, **options)

        def make():
            if key not in ("annotations", "labels") or not (self.directives and self.rarely()):
                return plain()
            kept = self.few(["a", "b", "c"])
            return {key: {"$retainKeys": kept, kept[0]: "3"}}

        return make


def trials(cluster, resource, objects, extended):
    """Sends each resolved patch, and checks the prediction of those that the server takes."""
    random = Random(f"{resource.kind} {extended}")
    patches = RetainingPatches(random, resource, extended)
    for _ in range(PATCHES):
        live, patch = random.choice(objects + objects[1:]), patches.next()
        try:
            resolved = resolve_patch(resource, live, spelled_out(patch))
        except PatchError:
            assert extended or sent_straight(cluster, resource, live, patch) is None, patch
            continue
        actual = dry_patch(cluster, live, resolved.body)
        note = {"object": live["metadata"]["name"], "patch": patch, "body": resolved.body}
        if actual is None:
            assert resolved.changed, f"a refused patch would not have been sent: {note}"
        else:
            actual = without_admitted_tolerations(actual, resolved.result)
            assert_predicted(resolved.result, actual, note)
            assert list(write_faults(resource, live, resolved.result)) == [], note
            assert resolved.changed == (text(actual) != text(live)), note
        yield live, patch, resolved, actual


def without_admitted_tolerations(obj, predicted):
    """Admission gives a pod its two standard tolerations back when a patch removes them."""
    if obj["kind"] != "Pod":
        return obj
    expected = predicted["spec"].get("tolerations", [])
    kept = [t for t in obj["spec"]["tolerations"] if t in expected or "/" not in t["key"]]
    spec = {key: value for key, value in obj["spec"].items() if key != "tolerations"}
    return {**obj, "spec": {**spec, "tolerations": kept} if kept else spec}


def assert_meaningful(accepted, directives):
    outcomes = Counter(resolved.changed for _, resolved in accepted)
    assert len(accepted) >= 0.7 * PATCHES
    assert min(outcomes[True], outcomes[False]) >= 0.05 * PATCHES
    effective = [json.dumps(patch) for patch, resolved in accepted if resolved.changed]
    assert [name for name in directives if not any(name in each for each in effective)] == []


def test_an_ordinary_patch_does_what_it_does_sent_straight_to_the_server(
    cluster, resource, create_objects
):
    accepted, objects = [], create_objects()
    for live, patch, resolved, actual in trials(cluster, resource, objects, extended=False):
        direct = sent_straight(cluster, resource, live, patch)
        if direct is not None and not replaces_an_absent_map(live, patch):
            assert actual is not None, patch
            assert text(in_any_order(actual)) == text(in_any_order(direct)), patch
            accepted.append((patch, resolved))
    directives = ["null"] if resource is WIDGET else DIRECTIVES
    assert_meaningful(accepted, directives)


def test_a_patch_with_our_additions_does_what_its_preview_shows(cluster, resource, create_objects):
    objects = create_objects(repeats=True)
    accepted = [
        (patch, resolved)
        for _, patch, resolved, actual in trials(cluster, resource, objects, extended=True)
        if actual is not None
    ]
    special = {NODE: ["taints"], SERVICE: [], POD: ["tolerations"]}
    extra = special.get(resource, ["tolerations"])
    assert_meaningful(accepted, [*DIRECTIVES, '"append"', *extra])
