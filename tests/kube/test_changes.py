"""The changes between two versions of an object, and putting them back."""

from copy import deepcopy
from dataclasses import replace
from random import Random

import msgspec
import pytest

from eventrules.kube.changes import Change, changes_between, put_back
from eventrules.kube.merge.directives import PatchError
from eventrules.kube.merge.lists import spelled_out
from eventrules.kube.merge.patch import resolve_patch
from eventrules.language.values import equal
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


def pod(metadata=None, **spec):
    return manifest(POD, "a", "team", metadata=metadata or {}, spec=spec)


def with_container(**fields):
    return pod(containers=[{"name": "a", **fields}])


def widget(**spec):
    return manifest(WIDGET, "a", "team", spec=spec)


def as_json(resource, before, after):
    return msgspec.json.decode(msgspec.json.encode(changes_between(resource, before, after)))


def undone(before, after, edited):
    body, left = put_back(edited, changes_between(POD, before, after))
    return body, [change.path[-1] for change in left]


def test_a_path_names_an_entry_by_its_keys():
    before = pod(containers=named("a", "b", image="1"))
    after = pod(containers=[*named("a", image="1"), *named("b", image="2")])
    path = ["spec", "containers", {"name": "b"}, "image"]
    assert as_json(POD, before, after) == [{"path": path, "before": "1", "after": "2"}]


@pytest.mark.parametrize(
    ("after", "keys"),
    [
        (
            with_container(ports=[{"containerPort": 1, "protocol": "UDP", "name": "dns"}]),
            {"containerPort": 1, "protocol": "UDP"},
        ),
        (
            pod(containers=named("a"), tolerations=[{"key": "a", "operator": "Exists"}]),
            {"key": "a", "operator": "Exists", "value": None, "effect": None},
        ),
        (pod({"finalizers": ["a/b"]}, containers=named("a")), {"$value": "a/b"}),
    ],
)
def test_an_entry_is_named_by_all_its_keys(after, keys):
    assert [each.path[-1] for each in changes_between(POD, with_container(), after)] == [keys]


def test_a_custom_list_is_keyed_by_its_schema_or_by_convention_or_is_one_value():
    declared = {"properties": {"pools": {"x-kubernetes-list-map-keys": ["id"]}}}
    resource = replace(WIDGET, schema={"properties": {"spec": declared}})
    after = widget(pools=[{"id": 1}], env=named("a"), others=named("a"))
    paths = [each.path[1:] for each in changes_between(resource, widget(), after)]
    assert paths == [("pools", {"id": 1}), ("env", {"name": "a"}), ("others",)]


def test_absent_differs_from_null_and_true_from_one():
    assert as_json(WIDGET, widget(a=None, c=1), widget(b=None, c=True)) == [
        {"path": ["spec", "a"], "before": None},
        {"path": ["spec", "c"], "before": 1, "after": True},
        {"path": ["spec", "b"], "after": None},
    ]


def test_the_servers_bookkeeping_is_no_change():
    assert as_json(POD, pod(), pod({"resourceVersion": "2", "managedFields": [{}]})) == []


def test_an_entry_is_found_after_its_list_was_edited():
    before, after = (pod(containers=named("a", image=image)) for image in "12")
    edited = pod(containers=named("new", "a", image="2"))
    restored = pod(containers=[*named("new", image="2"), *named("a", image="1")])
    assert undone(before, after, edited) == (restored, [])


def test_a_field_that_was_changed_again_is_left_and_the_others_are_put_back():
    after, edited = (pod({"labels": {"a": "1", "b": value}}) for value in "12")
    assert undone(pod(), after, edited) == (pod({"labels": {"b": "2"}}), ["b"])


def test_what_others_added_to_a_new_structure_stays():
    after = with_container(securityContext={"runAsUser": 1})
    edited = with_container(securityContext={"runAsUser": 1, "runAsGroup": 2})
    restored = with_container(securityContext={"runAsGroup": 2})
    assert undone(with_container(), after, edited) == (restored, [])


def test_a_new_structure_that_someone_has_edited_is_not_taken_apart():
    after, edited = (
        with_container(livenessProbe={"httpGet": {"path": "/up", "port": port}}) for port in (1, 2)
    )
    assert undone(with_container(), after, edited) == (edited, ["livenessProbe"])


def test_a_structure_that_someone_has_removed_does_not_come_back_in_part():
    before = with_container(livenessProbe={"periodSeconds": 1, "timeoutSeconds": 1})
    after = with_container(livenessProbe={"periodSeconds": 1})
    assert undone(before, after, with_container()) == (with_container(), ["timeoutSeconds"])


def test_an_entry_comes_back_to_a_map_or_list_that_someone_has_emptied():
    before = pod({"labels": {"a": "1", "b": "1"}, "finalizers": ["a", "b"]})
    after = pod({"labels": {"b": "1"}, "finalizers": ["b"]})
    assert undone(before, after, pod()) == (pod({"labels": {"a": "1"}, "finalizers": ["a"]}), [])


def test_the_old_order_comes_back_around_newer_entries():
    before, after, edited, restored = (
        pod(containers=named(*names)) for names in ("abc", "cab", "cxab", "axbc")
    )
    assert undone(before, after, edited) == (restored, [])
    assert undone(before, after, before) == (before, ["containers"])


def test_a_withheld_change_is_never_put_back():
    change = Change(("spec", "a"), before=1, withheld=True)
    assert put_back(widget(), [change]) == (widget(), [change])


@pytest.mark.parametrize("resource", [POD, DEPLOYMENT, SERVICE, NODE, WIDGET], ids=str)
def test_putting_back_any_patches_gives_back_the_object(resource):
    random = Random(resource.kind)
    patches, changed = Patches(random, resource, extended=True), 0
    for _ in range(150):
        first = body = random.choice(samples(resource, "team", repeats=random.random() < 0.3))
        changes = []
        for _ in range(random.randint(1, 3)):
            try:
                after = resolve_patch(resource, body, spelled_out(patches.next())).result
            except PatchError:
                continue
            changes += changes_between(resource, body, after)
            body = after
        stored = msgspec.json.decode(msgspec.json.encode(changes), type=list[Change])
        untouched = deepcopy(body)
        restored, left = put_back(body, stored)
        assert (left, equal(restored, first), body) == ([], True, untouched), changes
        changed += bool(changes)
    assert changed > 75


def test_no_change_however_odd_raises_or_mutates():
    random = Random(0)
    body = samples(POD, "team")[1]
    untouched = deepcopy(body)
    steps = ["spec", "containers", "metadata", "finalizers", "env", "name", {"name": "a"}, {}]
    steps += [{"$value": "example.com/a"}, {"name": ["a"]}, {"x": None}]
    values = [msgspec.UNSET, None, 1, "a", [], {}, [{"name": "a"}] * 2, [{"name": "b"}], [1]]
    outcomes = set()
    for _ in range(5000):
        path = ("spec", "containers")[: random.randint(0, 2)]
        path += tuple(random.choices(steps, k=random.randint(0, 2)))
        index, parents = random.choice([None, -9, 10**30]), random.choice([-1, 0, 9])
        change = Change(path, *random.choices(values, k=2), index, parents, random.random() < 0.3)
        restored, left = put_back(body, [change])
        assert isinstance(restored, dict)
        outcomes.add(len(left))
    assert (outcomes, body) == ({0, 1}, untouched)
    endless = Change(("a",) * 5000, before=1, parents=5000)
    assert put_back(body, [endless]) == (body, [endless])
