"""What is put back of a rule's changes to one object, and what is named instead."""

from itertools import pairwise
from random import Random

import pytest

from eventrules.kube.changes import Change, changes_between
from eventrules.kube.merge.directives import PatchError
from eventrules.kube.merge.lists import spelled_out
from eventrules.kube.merge.patch import resolve_patch
from eventrules.kube.objects import Located
from eventrules.language.rules.rule import Event
from eventrules.language.values import equal
from eventrules.planning.actions import Action, ApiWrite, Outcome
from eventrules.planning.firing import Planned
from eventrules.planning.record import report_of
from eventrules.planning.undo import Obstacle, Reversal
from tests.support.merge_samples import (
    DEPLOYMENT,
    NODE,
    POD,
    SERVICE,
    WIDGET,
    Patches,
    manifest,
    named,
    samples,
)

RESOURCES = [POD, DEPLOYMENT, SERVICE, NODE, WIDGET]


def widget(**spec):
    return manifest(WIDGET, "a", "team", spec=spec)


def undo(changes, live):
    body, _, obstacles = Reversal(changes).restore(live)
    return body, list(obstacles.values())


@pytest.mark.parametrize(
    ("patches", "now", "restored", "obstacles"),
    [
        ("ab bc", "c", "a", []),
        ("ab bc", "a", "a", []),
        ("ab ba", "a", "a", []),
        ("ab ab ab", "b", "a", []),  # A deployer put it back each time.
        ("ab bc ab bc", "a", "a", []),
        ("ab", "x", "x", [Obstacle.CHANGED]),
        ("ab xb", "b", "x", [Obstacle.CHANGED]),
        ("ab ac", "b", "b", [Obstacle.CHANGED]),  # This b is not the rule's.
    ],
)
def test_a_field_is_followed_back_to_the_first_mismatch(patches, now, restored, obstacles):
    changes = [Change(("spec", "size"), *patch) for patch in patches.split()]
    assert undo(changes, widget(size=now)) == (widget(size=restored), obstacles)


def test_a_withheld_change_stops_its_own_field_alone():
    changes = [Change(("spec", key), 1, 2) for key in "ab"] + [Change(("spec", "a"), withheld=True)]
    assert undo(changes, widget(a=2, b=2)) == (widget(a=2, b=1), [Obstacle.WITHHELD])


LOGIN = {"secretKeyRef": {"name": "login", "key": "password"}}
PLAIN = {"env": named("A", value="hunter2")}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (PLAIN, {"env": named("A", valueFrom=LOGIN)}),
        (PLAIN, {"envFrom": [{"secretRef": {"name": "login"}}]}),
        ({"password": "hunter2"}, {"passwordSecretRef": {"name": "login"}}),
        ({"password": "hunter2"}, {"secret": {"secretName": "login"}}),
    ],
)
def test_a_reference_stays_if_the_value_that_it_replaced_cannot_come_back(old, new):
    before, after = widget(size=1, **old), widget(size=2, **new)
    changes = recorded(WIDGET, before, after)
    restored, obstacles = undo(changes, after)
    assert restored == widget(size=1, **new)
    assert set(obstacles) == {Obstacle.WITHHELD, Obstacle.NEEDED}
    assert undo(changes, restored) == (restored, obstacles)


def test_a_reference_that_replaced_nothing_goes():
    before, after = widget(a=PLAIN, b={}), widget(a={}, b={"secretRef": {"name": "login"}})
    assert undo(recorded(WIDGET, before, after), after)[0] == widget(a={}, b={})


def test_an_entry_that_the_rule_added_and_changed_goes_whole_or_stays():
    versions = [widget(), widget(volumes=named("a", size=1)), widget(volumes=named("a", size=2))]
    changes = [each for pair in pairwise(versions) for each in changes_between(WIDGET, *pair)]
    assert undo(changes, versions[2]) == undo(changes, widget()) == (widget(), [])
    edited = widget(volumes=named("a", size=3))
    assert undo(changes, edited) == (edited, [Obstacle.CHANGED])


def test_an_entry_that_is_back_stays_although_part_of_it_looks_like_the_rules_work():
    versions = [widget(volumes=named("a", size=2, kind="old")), widget()]
    versions += [widget(volumes=named("a", size=size, kind="new")) for size in (1, 2)]
    changes = [each for pair in pairwise(versions) for each in changes_between(WIDGET, *pair)]
    assert undo(changes, versions[-1]) == undo(changes, versions[0]) == (versions[0], [])


def test_a_map_comes_back_that_two_patches_took_away():
    versions = [widget(map={"a": 1, "b": 1}), widget(map={"b": 1}), widget()]
    changes = [each for pair in pairwise(versions) for each in changes_between(WIDGET, *pair)]
    restored = Reversal(changes).restore(widget())
    assert restored.body == Reversal(changes).restore(widget(), restored.fields).body == versions[0]


LABELS = {"done.eventrules.io/r": "u1"}


@pytest.mark.parametrize(
    "change",
    [
        Change(("kind",), "Other", "Widget"),
        Change(("metadata", "name"), "b", "a"),
        Change(("metadata", "managedFields"), before=[{}]),
        Change(("metadata", "labels", *LABELS), after="u1"),
        Change(("metadata", "labels"), 5, LABELS),
        Change(("metadata", "annotations", "done.eventrules.io/s"), before="u1", parents=1),
        Change(("metadata",), after={"name": "a", "namespace": "team", "labels": LABELS}),
    ],
)
def test_a_forged_change_touches_neither_the_identity_nor_an_idempotency_label(change):
    live = manifest(WIDGET, "a", "team", metadata={"labels": LABELS})
    assert undo([change], live) == (live, [Obstacle.PROTECTED])


def patched(resource, body, patch):
    """The object after a patch, and the record of it."""
    try:
        after = resolve_patch(resource, body, spelled_out(patch)).result
    except PatchError:
        return body, ()
    return after, recorded(resource, body, after)


def recorded(resource, before, after):
    target = Located(resource, before)
    action = Action(target.ref, ApiWrite.tied("PATCH", target, {}), before, after)
    report = report_of("r", Event.SYNC, "patch", Planned(action, action, target), Outcome.DONE)
    return report.changes


@pytest.mark.parametrize("resource", RESOURCES, ids=str)
def test_undo_after_any_patches_of_recorded_fields_gives_back_the_object(resource):
    random = Random(f"undo {resource.kind}")
    patches, undone = Patches(random, resource, extended=True), 0
    for _ in range(200):
        first = body = random.choice(samples(resource, "team", random.random() < 0.3))
        changes = []
        for _ in range(random.randint(1, 3)):
            after, made = patched(resource, body, patches.next())
            if not any(each.withheld for each in made):
                body, changes = after, [*changes, *made]
        restored, obstacles = undo(changes, body)
        assert (equal(restored, first), obstacles) == (True, []), changes
        assert undo(changes, restored) == (restored, []), changes
        undone += not equal(body, first)
    assert undone > 75


@pytest.mark.parametrize("resource", RESOURCES, ids=str)
def test_whatever_others_have_changed_a_second_undo_changes_nothing(resource):
    random = Random(f"twice {resource.kind}")
    patches, stopped = Patches(random, resource, extended=True), 0
    for _ in range(100):
        body, changes = samples(resource, "team")[1], []
        for _ in range(8):
            body, made = patched(resource, body, patches.next())
            changes += made if random.random() < 0.6 else ()
        once, obstacles = undo(changes, body)
        assert equal(undo(changes, once)[0], once), changes
        stopped += bool(obstacles) and not equal(once, body)
    assert stopped > 0
