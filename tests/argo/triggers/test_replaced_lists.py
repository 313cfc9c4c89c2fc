"""An imported patch says so wherever Argo's replaces a list."""

import pytest

from tests.support.argo import (
    STRATEGIC,
    event_source,
    imported,
    k8s,
    manifest,
    parameter,
    refusal,
    rules_of,
    sensor,
)

REPLACE = {"$patch": "replace"}
APP = {"name": "app", "args": ["-v"], "env": [{"name": "A"}], "envFrom": [{"prefix": "a"}]}
MERGING = pytest.mark.parametrize("operation", ["patch", "update"])


def triggers(operation, body, *parameters, **keys):
    [rule] = rules_of(imported(event_source(), sensor(k8s(operation, body, *parameters, **keys))))
    return [trigger.body.source for trigger in rule.triggers]


def thing(**spec):
    return manifest("Thing", "example.com/v1", spec=spec)


@MERGING
def test_the_lists_of_a_custom_resource_are_replaced(operation):
    spec = {"driver": {"containers": [APP]}, "hosts": ["a"], "volumes": [], "tolerations": []}
    patch, created = triggers(operation, thing(**spec))
    assert patch["spec"] == {
        "driver": {"containers": [APP, REPLACE]},  # Nothing merges inside a replaced list.
        "hosts": ["a", REPLACE],
        "volumes": [],
        "tolerations": [REPLACE],
    }
    assert created["spec"] == spec


def test_a_list_that_a_parameter_makes_is_replaced():
    patch, _ = triggers("patch", thing(), parameter("spec.env.-1.name", value="A"))
    assert patch["spec"] == {"env": [{"name": "A"}, REPLACE]}


@pytest.mark.parametrize("keys", [{}, {"patchStrategy": STRATEGIC}])
def test_a_built_in_list_with_no_merge_key_is_replaced(keys):
    account = manifest("ServiceAccount", imagePullSecrets=[{"name": "a"}])
    assert triggers("patch", account, **keys)[0] == {"imagePullSecrets": [{"name": "a"}, REPLACE]}


def test_a_strategic_patch_replaces_lists_inside_the_entries_that_it_merges():
    patch, _ = triggers("patch", manifest(spec={"containers": [APP]}), patchStrategy=STRATEGIC)
    replaced = {"args": ["-v", REPLACE], "envFrom": [{"prefix": "a"}, REPLACE]}
    assert patch["spec"] == {"containers": [APP | replaced]}


def test_a_list_that_says_it_already_is_left_alone():
    spec = {"containers": [REPLACE, APP]}
    assert triggers("patch", manifest(spec=spec), patchStrategy=STRATEGIC) == [{"spec": spec}]


def test_a_strategic_patch_of_a_custom_resource_is_left_to_merge():
    """The server refuses Argo's, so it replaces nothing."""
    patch, _ = triggers("patch", thing(containers=[APP]), patchStrategy=STRATEGIC)
    assert patch["spec"] == {"containers": [APP]}


@pytest.mark.parametrize("keys", [{}, {"patchStrategy": STRATEGIC}])
def test_a_deletion_from_a_list_that_argo_replaces_is_refused(keys):
    """The server would store that very entry, and drop the others."""
    account = manifest("ServiceAccount", imagePullSecrets=[{"name": "a", "$patch": "delete"}])
    assert "does not obey" in refusal(event_source(), sensor(k8s("patch", account, **keys)))
