from copy import deepcopy
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eventrules.kube.merge.apply import apply_conflicts, preview_apply
from eventrules.kube.merge.directives import PatchError, patch_faults
from eventrules.kube.merge.lists import spelled_out
from eventrules.kube.merge.patch import resolve_patch
from eventrules.kube.validation.fields import field_faults
from tests.support.merge_samples import (
    APPEND,
    DELETE,
    DEPLOYMENT,
    NODE,
    POD,
    REPLACE,
    SECRET,
    SERVICE,
    WIDGET,
    Patches,
    named,
    samples,
    taint,
)

A, B = {"key": "a", "value": "1"}, {"key": "b", "operator": "Exists"}


def spec_after(resource, live, patch):
    return resolve_patch(resource, {"spec": live}, {"spec": patch}).result["spec"]


def changes(resource, live, patch):
    return resolve_patch(resource, {"spec": live}, {"spec": patch}).changed


@pytest.mark.parametrize("resource", [POD, WIDGET], ids=["built-in", "custom"])
@pytest.mark.parametrize(
    ("live", "patch", "expected"),
    [
        ([A], [B], [A, B]),
        ([A], [B, B, A], [A, B]),
        ([A], [], [A]),
        ([A], [{**A, "operator": "Equal", "effect": ""}], [A]),
        ([A], [{**A, "value": "2"}], [A, {**A, "value": "2"}]),
        ([A], [{**A, "tolerationSeconds": 0}], [{**A, "tolerationSeconds": 0}]),
        ([A], [{"operator": "Exists"}], [A, {"operator": "Exists"}]),
        ([A, B, {**A, "value": "2"}], [{"key": "a", **DELETE}], [B]),
        ([A, B], [{"operator": "Equal", **DELETE}], [B]),
        ([A, B], [{**A, "value": "2", **DELETE}], [A, B]),
        ([A, B], [{"key": "a", **DELETE}, A], [A, B]),
        ([A], [REPLACE, B], [B]),
        (None, [A], [A]),
        ("wrong", [A], [A]),
    ],
)
def test_tolerations_are_added_to(resource, live, patch, expected):
    after = spec_after(resource, {"tolerations": live}, {"tolerations": patch})
    assert after == {"tolerations": expected}


def test_a_taint_with_the_same_key_and_effect_is_updated():
    live = {"taints": [{**taint("a"), "value": "1", "timeAdded": "t"}]}
    patch = {"taints": [{**taint("a"), "value": "2"}, taint("a", "NoExecute")]}
    expected = [{**taint("a"), "value": "2", "timeAdded": "t"}, taint("a", "NoExecute")]
    assert spec_after(NODE, live, patch) == {"taints": expected}


def test_a_new_entry_goes_first_only_where_the_order_has_no_meaning():
    live = {"containers": named("a", "b"), "volumes": named("a", "b")}
    after = spec_after(POD, live, {"containers": named("c"), "volumes": named("c")})
    assert after == {"containers": named("a", "b", "c"), "volumes": named("c", "a", "b")}
    appended = spec_after(POD, live, {"containers": [APPEND, *named("c", "a", image="i")]})
    assert appended["containers"] == [*named("a", image="i"), *named("b"), *named("c", image="i")]


def test_appending_tells_ports_apart_by_protocol():
    tcp, udp = ({"port": 53, "protocol": protocol} for protocol in ("TCP", "UDP"))
    after = spec_after(SERVICE, {"ports": [tcp]}, {"ports": [APPEND, {"port": 53}, udp]})
    assert after == {"ports": [tcp, udp]}


@pytest.mark.parametrize(
    ("patch", "expected"),
    [
        (named("c", "b", "a"), named("c", "b", "a")),
        ([APPEND, *named("a", "c")], named("a", "b", "c")),
        (named("a", **DELETE), named("b")),
        ([REPLACE], []),
    ],
)
def test_a_custom_list_is_replaced_unless_it_has_a_directive(patch, expected):
    resolved = resolve_patch(WIDGET, {"parts": named("a", "b"), "other": 1}, {"parts": patch})
    assert resolved.body == {"parts": expected, "metadata": {}}


def test_custom_metadata_keeps_its_merge_keys():
    live, patch = ({"metadata": {"finalizers": [name]}} for name in "ab")
    assert resolve_patch(WIDGET, live, patch).body == {"metadata": {"finalizers": ["b", "a"]}}


@pytest.mark.parametrize("resource", [POD, WIDGET], ids=["built-in", "custom"])
def test_replacing_an_absent_map_sets_it(resource):
    patch = {"nodeSelector": {**REPLACE, "a": "1"}}
    assert spec_after(resource, {}, patch) == {"nodeSelector": {"a": "1"}}


def variables(text):
    return [{"name": each[0], "value": each[2:]} for each in text.split()]


@pytest.mark.parametrize(
    ("live", "patch", "expected"),
    [
        ("B=1 C=1", "A=1 B=$(A) C=$(B)", "A=1 B=$(A) C=$(B)"),
        ("A=1 B=1 C=1 D=1", "A=$(C)$(B)", "B=1 C=1 A=$(C)$(B) D=1"),
        ("B=1 A=1 B=2", "A=$(B)", "B=1 B=2 A=$(B)"),
        ("A=1 B=1", "A=$$(B)$(A)$(X)", "A=$$(B)$(A)$(X) B=1"),
        ("C=1 B=1 A=1", "A=$(C) B=$(A) C=$(B)", "C=$(B) B=$(A) A=$(C)"),
        ("C=1 B=1 A=1", "A=1 B=$(A) C=$(B)", "A=1 B=$(A) C=$(B)"),
        ("X=1 U=$(H) Y=$(H)", "H=1 Z=1", "X=1 H=1 U=$(H) Y=$(H) Z=1"),
        ("U=$$(H)", "H=1", "U=$$(H) H=1"),
        ("U=$(C)", "A=1 B=$(A) C=$(B)", "A=1 B=$(A) C=$(B) U=$(C)"),
        ("U=$(N) H=1", "N=$(H)", "H=1 N=$(H) U=$(N)"),
        ("A=1 U=$(A) H=1", "A=$(H):1", "H=1 A=$(H):1 U=$(A)"),
        ("A=1 U=$(A)", "A=$(H):1 H=1", "H=1 A=$(H):1 U=$(A)"),
        ("A=1 U=$(A) H=$(U)", "A=$(H)", "A=$(H) U=$(A) H=$(U)"),
        ("A=1 U=$(A) H=1 H=2", "A=$(H)", "A=$(H) U=$(A) H=1 H=2"),
        ("U=$(P)", "P=$(P):x", "P=$(P):x U=$(P)"),
        ("U=$(N)", "N=$(U)", "N=$(U) U=$(N)"),
        ("A=1 A=2 A=3", "A=4 A=5", "A=1 A=4 A=5"),
        ("A=1 B=1", "A=4 A=5", "A=4 B=1 A=5"),
    ],
)
def test_variables_come_after_those_that_they_use_and_then_stay(live, patch, expected):
    live, patch, expected = (
        {"containers": named("a", env=variables(each))} for each in (live, patch, expected)
    )
    assert spec_after(POD, live, patch) == expected
    assert not changes(POD, expected, patch)


def expanded(env):
    """The pairs of a variable and another that it uses, and that comes before it."""
    return {
        (user["name"], used["name"])
        for at, user in enumerate(env)
        for used in env[:at]
        if f"$({used['name']})" in user["value"]
    }


@pytest.mark.parametrize("repeats", [False, True])
def test_a_patch_of_variables_breaks_no_reference_and_settles(repeats):
    random = Random(0)

    def value():
        return "1" + "".join(f"$({name})" for name in random.sample("ABCDEF", random.randint(0, 2)))

    def some(least):
        names = (random.choices if repeats else random.sample)("ABCDEF", k=random.randint(least, 5))
        return [{"name": name, "value": value()} for name in names]

    for _ in range(500):
        old, new = some(0), some(1)
        live, patch = ({"containers": named("a", env=each)} for each in (old, new))
        after = spec_after(POD, live, patch)
        assert not changes(POD, after, patch), (old, new)
        env, patched = after["containers"][0]["env"], {each["name"] for each in new}
        added = patched - {each["name"] for each in old}
        wanted = {pair for pair in expanded(old) if pair[0] not in patched}
        for user in (each for each in old if each["name"] not in patched):
            wanted |= {(user["name"], name) for name in added if f"$({name})" in user["value"]}
        assert wanted <= expanded(env), (old, new)


@pytest.mark.parametrize(
    ("resource", "live", "patch", "changed"),
    [
        (POD, {}, {"hostNetwork": False, "nodeSelector": {}, "volumes": [], "hostname": ""}, False),
        (POD, {}, {"automountServiceAccountToken": False}, True),
        (POD, {}, {"affinity": {}}, True),
        (POD, {}, {"nodeSelector": {"a": ""}}, True),
        (POD, {}, {"hostNetwork": 0}, True),
        (POD, {}, {"nodeSelector": []}, True),
        (POD, {}, {"affinity": None, "volumes": named("a", **DELETE)}, False),
        (POD, {"hostNetwork": False}, {"hostNetwork": None}, False),
        (POD, {"overhead": {"cpu": "1"}}, {"overhead": {"cpu": "1000m"}}, False),
        (POD, {"overhead": {"memory": "1Ki"}}, {"overhead": {"memory": 1024}}, True),
        (POD, {"dnsPolicy": "Default"}, {"dnsPolicy": None}, True),
        (POD, {"tolerations": [A]}, {"tolerations": [{**A, "efect": ""}]}, True),
        (DEPLOYMENT, {"replicas": 1}, {"replicas": True}, True),
        (WIDGET, {"a": [1]}, {"a": [True]}, True),
        (WIDGET, {"a": [0]}, {"a": [APPEND, False]}, True),
        (WIDGET, {"a": [1]}, {"a": [1.0]}, False),
        (WIDGET, {}, {"a": {}}, True),
        (WIDGET, {}, {"a": None, "tolerations": [{"key": "a", **DELETE}]}, False),
    ],
)
def test_changed_says_whether_the_server_would_store_something_else(resource, live, patch, changed):
    assert changes(resource, live, patch) is changed


def test_a_saved_secret_may_itself_have_string_data():
    live = {"stringData": {"a": "1"}}
    assert not resolve_patch(SECRET, live, {"data": {}, "stringData": {"a": "1"}}).changed
    assert resolve_patch(SECRET, live, {"stringData": {"b": 1}}).changed


@pytest.mark.parametrize(
    ("patch", "place"),
    [
        ({"spec": {"containers": [{"image": "hush"}]}}, "spec.containers[0]"),
        ({"spec": {"containers": ["hush"]}}, "spec.containers[0]"),
        ({"spec": {"$patch": "hush"}}, "spec.$patch"),
        ({"spec": {"$patch": "{{ hush }}"}}, "spec.$patch"),
        ({"metadata": {"labels": "hush"}}, "metadata.labels"),
        (
            {"spec": {"containers": named("hush"), "$setElementOrder/containers": named("a")}},
            'spec."$setElementOrder/containers"',
        ),
    ],
)
def test_a_malformed_patch_is_named_by_its_path_alone(patch, place):
    with pytest.raises(PatchError) as caught:
        resolve_patch(POD, {"spec": {"containers": named("a")}}, patch)
    assert str(caught.value).startswith(f"patch at {place}: ")
    assert "hush" not in str(caught.value)


def test_a_bottomless_patch_is_an_error_and_no_crash():
    patch = {}
    for _ in range(5000):
        patch = {"a": patch}
    with pytest.raises(PatchError, match="nested too deeply"):
        resolve_patch(WIDGET, {}, patch)


@pytest.mark.parametrize("resource", [POD, DEPLOYMENT, SERVICE, NODE, WIDGET], ids=str)
def test_inputs_stay_untouched_even_when_the_body_is_labelled(resource):
    patches, live = Patches(Random(1), resource, extended=True), samples(resource, "a")[1]
    for _ in range(200):
        patch = patches.next()
        before = deepcopy((live, patch))
        resolved = resolve_patch(resource, live, spelled_out(patch))
        result = deepcopy(resolved.result)
        resolved.body["metadata"].setdefault("labels", {})["done"] = "x"
        assert (live, patch, resolved.result) == (*before, result)


KEYS = ["spec", "metadata", "labels", "containers", "tolerations", "finalizers", "name", "key"]
KEYS += ["$patch", "$retainKeys", "$setElementOrder/containers", "$setElementOrder/tolerations"]
KEYS += ["$deleteFromPrimitiveList/finalizers", "stringData", "data"]
LEAVES = [None, True, 0, "", "name", "delete", "replace", "append"]


def arbitrary(random, depth, keys):
    kind = random.choice(["map", "map", "list", "leaf"]) if depth else "leaf"
    if kind == "leaf":
        return random.choice(LEAVES)
    children = [arbitrary(random, depth - 1, keys) for _ in range(random.randint(0, 3))]
    return children if kind == "list" else {random.choice(keys): child for child in children}


@given(st.integers(0, 2**32), st.sampled_from([POD, SECRET, WIDGET]))
def test_nonsense_in_the_object_or_the_patch_never_crashes(seed, resource):
    random = Random(seed)
    for _ in range(20):
        keys = random.sample(KEYS, 5)
        live, patch = ({k: arbitrary(random, 3, keys) for k in KEYS[:2]} for _ in range(2))
        patch["metadata"] = patch["metadata"] if isinstance(patch["metadata"], dict) else {}
        before = deepcopy((live, patch))
        list(field_faults(resource, patch))
        preview_apply(resource, live, patch, "me")
        assert apply_conflicts(resource, live, patch, "me") == []
        try:
            resolve_patch(resource, live, patch)
        except PatchError:
            pass
        else:
            assert list(patch_faults(patch)) == []
        assert (live, patch) == before
