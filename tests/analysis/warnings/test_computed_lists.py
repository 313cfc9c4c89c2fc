"""`check` finds a list from a placeholder that may drop entries."""

import pytest

from tests.support.merge_samples import APPEND, REPLACE
from tests.support.offline import run_offline
from tests.support.reviews import rule_text

OTHER = "{{ parse_json(object.metadata.annotations.wanted) }}"


def checked(folder, resource, patch):
    files = {"r.yaml": rule_text({"patch": patch}, on=resource)}
    return run_offline(folder, "check r.yaml --strict", files)


@pytest.mark.parametrize(
    ("resource", "patch"),
    [
        ("roles", {"rules": OTHER}),
        ("roles", {"rules": "{{ object.rules[?verbs != `[]`] }}"}),
        ("serviceaccounts", {"imagePullSecrets": OTHER}),
        ("things.example.com", {"spec": {"containers": [{"name": "a", "env": OTHER}]}}),
    ],
)
def test_a_list_that_may_drop_maps_is_warned_of(tmp_path, resource, patch):
    result = checked(tmp_path, resource, patch)
    assert result.status == 1 and '[{$patch: append}, "{{ LIST }}"]' in result.stdout


@pytest.mark.parametrize(
    ("resource", "patch"),
    [
        ("roles", {"rules": [REPLACE, OTHER]}),
        ("roles", {"rules": [APPEND, OTHER]}),
        ("roles", {"rules": []}),
        ("roles", {"rules": "{{ reverse(object.rules) }}"}),
        ("serviceaccounts", {"imagePullSecrets": [{"name": "regcred"}]}),
        ("things.example.com", {"metadata": {"labels": {"env": OTHER}}}),
        ("configmaps", {"data": {"env": OTHER}}),
        ("services", {"spec": {"externalIPs": OTHER, "ports": OTHER}}),
    ],
)
def test_a_list_that_says_what_it_means_or_drops_no_map_is_not(tmp_path, resource, patch):
    result = checked(tmp_path, resource, patch)
    assert result.status == 0, result.output
