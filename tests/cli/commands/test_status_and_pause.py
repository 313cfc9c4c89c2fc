"""Calls of `status`, `pause` and `resume` that are refused before any cluster is chosen."""

import pytest

from tests.support.offline import run_offline
from tests.support.saved_leases import only_error


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("pause", "name a rule, or pass --all"),
        ("resume", "name a rule, or pass --all"),
        ("pause a --all", "--all means every rule"),
        ("resume a --all", "--all means every rule"),
        ("pause a rules/a.yaml", "'rules/a.yaml' is no rule name"),
        ("resume ''", "'' is no rule name"),
        ("pause a --lease a/b", "--lease 'a/b' is no name for a Lease"),
        ("status --lease ''", "--lease '' is no name for a Lease"),
        ("status -n A", "'A' is no namespace name"),
        ("status -n ''", "'' is no namespace name"),
    ],
)
def test_a_bad_call_gives_one_message(tmp_path, command, message):
    finished = run_offline(tmp_path, f"{command} --kubeconfig none")
    assert only_error(finished, status=2).startswith(message)


def test_status_refuses_bad_rule_files(tmp_path):
    finished = run_offline(tmp_path, "status r.yaml --kubeconfig none", {"r.yaml": "name: a\n"})
    assert (finished.status, finished.stderr.startswith("r.yaml:1")) == (2, True)
