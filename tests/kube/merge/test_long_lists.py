"""The work of a preview grows in line with the length of a list."""

import sys
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eventrules.cli.output.diffs import _yaml_lines, render_diff
from eventrules.kube.catalog import builtin_catalog
from eventrules.kube.diff import shows_change
from eventrules.kube.field_types import shape_of
from eventrules.kube.merge.defaulting import index_key, is_stored_as
from eventrules.kube.merge.lists import spelled_out
from eventrules.kube.merge.patch import resolve_patch
from eventrules.kube.validation.writes import write_faults
from eventrules.planning.redaction import redact_change

PODS = builtin_catalog().resolve("pods")
CUSTOM = replace(PODS, group="example.com", kind="Thing", plural="things")
APPEND = {"$patch": "append"}


def named(numbers, value="old", key="name"):
    return [{key: f"n{number}", "value": value} for number in numbers]


def in_container(**lists):
    return {"containers": [{"name": "main", **lists}]}


def envs(old, new):
    return in_container(env=old), in_container(env=new)


def tolerations(old, new):
    return {"tolerations": old}, {"tolerations": new}


def sources(numbers):
    return [{"configMapRef": {"name": f"n{number}"}} for number in numbers]


def deleting(entries):
    return [{**entry, "$patch": "delete"} for entry in entries]


CASES = {
    "one entry is new": lambda n: envs(named(n), named([-1])),
    "all are new": lambda n: envs(named(n), named(-1 - each for each in n)),
    "every other changes": lambda n: envs(named(n), named(n[::2], "new")),
    "reversed": lambda n: envs(named(n), named(n[::-1], "new")),
    "every other is deleted": lambda n: envs(named(n), deleting(named(n[::2]))),
    "appended by key": lambda n: envs(named(n), [APPEND, *named(n, "new")]),
    "tolerations are added": lambda n: tolerations(named(n, key="key"), named(n, "new", "key")),
    "tolerations are swapped": lambda n: tolerations(
        named(n, key="key"), [*deleting(named(n, key="key")), *named(n[::2], key="key")]
    ),
    "appended whole": lambda n: (
        in_container(envFrom=sources(n[::2])),
        in_container(envFrom=[APPEND, *sources(n)]),
    ),
    "replaced": lambda n: (in_container(envFrom=sources(n[::2])), in_container(envFrom=sources(n))),
    "each uses the one before": lambda n: envs(
        named(n[::-1]), [{"name": f"n{each}", "value": f"$(n{each - 1})"} for each in n]
    ),
    "repeats": lambda n: (
        in_container(args=["a", "b"] * len(n)),
        in_container(args=["a"] * len(n)),
    ),
}


def lines_run(work):
    count = 0

    def trace(frame, event, argument):
        nonlocal count
        count += 1
        return trace

    _yaml_lines.cache_clear()
    earlier = sys.gettrace()
    sys.settrace(trace)
    try:
        work()
    finally:
        sys.settrace(earlier)
    return count


def preview(resource, spec, patch):
    live = {"metadata": {"name": "a"}, "spec": spec}
    after = resolve_patch(resource, live, spelled_out({"spec": patch})).result
    list(write_faults(resource, live, after))
    assert render_diff(*redact_change(live, after, after))
    assert shows_change(after, live, after)


@pytest.mark.parametrize("resource", [PODS, CUSTOM], ids=["pod", "custom resource"])
@pytest.mark.parametrize("case", CASES)
def test_four_times_the_entries_take_four_times_the_work(resource, case):
    preview(resource, *CASES[case](range(4)))  # Loads the tables.
    small, large = (CASES[case](range(count)) for count in (75, 300))
    ratio = lines_run(lambda: preview(resource, *large)) / lines_run(
        lambda: preview(resource, *small)
    )
    assert ratio < 4.6


def test_recognising_a_write_compares_no_entry_with_every_other():
    compared = []

    class Name(str):
        __hash__ = str.__hash__

        def __eq__(self, other):
            compared.append(other)
            return super().__eq__(other)

    before, after = ({"env": [{"name": Name(n)} for n in range(count)]} for count in (500, 1000))
    assert shows_change(after, before, after)
    assert len(compared) < 20_000


CONTAINERS = st.fixed_dictionaries(
    {"name": st.just("main")},
    optional={
        "args": st.sampled_from([[], None]),
        "tty": st.just(False),
        "terminationMessagePolicy": st.just("File"),
        "ports": st.sampled_from(
            [[{"containerPort": 1}], [{"containerPort": 1, "protocol": "TCP"}]]
        ),
        "resources": st.sampled_from([{}, *({"limits": {"cpu": cpu}} for cpu in (0.5, "500m"))]),
    },
)


@given(CONTAINERS, CONTAINERS)
def test_the_index_hides_no_entry_that_is_stored_alike(new, old):
    shape = shape_of(PODS).child("spec").child("containers").item
    assert index_key(new, shape) == index_key(old, shape) or not is_stored_as(new, old, shape)
