"""`eventrules pause` and `resume`, on Leases that the tests write."""

import time

import pytest

from eventrules.cli.remote import pauses
from tests.support.operations import LEASES
from tests.support.proxy import Before, LoseReply, Respond
from tests.support.saved_leases import LEADER, PAUSE, STATE, only_error, saved_rule, saved_state

ROLE = {"apiGroups": ["coordination.k8s.io"], "resources": ["leases"]}


def three_rules(**fields):
    return saved_state({name: saved_rule() for name in ("alpha", "beta", "gamma")}, **fields)


def test_both_need_only_get_and_update_and_can_be_repeated(
    written, operate, cluster, namespace, proxy
):
    role = ROLE | {"verbs": ["get", "update"], "resourceNames": ["eventrules"]}
    user = cluster.user([role], namespace)
    written.write(three_rules()).keep_renewing(obeying=True)
    for _ in range(2):
        assert operate("pause beta alpha beta", user=user) == (0, "alpha paused\nbeta paused\n", "")
        assert written.pauses == ["alpha", "beta"]
    for _ in range(2):
        assert operate("resume beta", user=user) == (0, "beta resumed\n", "")
        assert written.pauses == ["alpha"]
    assert [each.status for each in proxy.writes()].count(200) == 2


def test_all_pauses_what_runs_and_resumes_even_what_does_not(written, operate):
    written.write(three_rules(), ["gone", "older"]).keep_renewing(obeying=True)
    assert operate("pause --all") == (0, "alpha paused\nbeta paused\ngamma paused\n", "")
    assert written.pauses == ["alpha", "beta", "gamma", "gone", "older"]
    assert operate("resume gone") == (0, "gone resumed\n", "")
    assert operate("resume --all").stdout.split()[::2] == ["alpha", "beta", "gamma", "older"]
    assert written.pauses == []
    assert operate("resume --all") == (0, "There is no rule to resume.\n", "")


def test_with_nobody_leading_it_sets_the_pause_and_nothing_else(written, operate, proxy):
    written.write(three_rules(), holder="", annotations={"theirs": "1"})
    seen = []

    def someone_else_writes():
        written.annotate({"theirs": "2"})
        written.renew()
        seen.append(written.get())

    proxy.inject(Before(someone_else_writes), "PUT")
    message = only_error(operate("pause beta"))
    assert message.startswith("nobody leads")
    assert message.endswith("The pause of beta stays set, for the next leader to obey.")
    assert [each.status for each in proxy.writes()] == [409, 200]
    [before], after = seen, written.get()
    assert after["metadata"]["annotations"].pop(PAUSE + "beta")
    assert after["spec"] == before["spec"]
    for key in ("annotations", "labels"):
        assert after["metadata"][key] == before["metadata"][key]

    assert "was removed" in only_error(operate("resume beta"))
    assert written.pauses == []


def test_a_dead_leader_obeys_nothing(written, operate, impatient):
    written.write(three_rules(), age=1000)
    message = only_error(operate("pause --all"))
    assert "stopped renewing" in message and "alpha, beta, gamma stays set" in message


@pytest.mark.parametrize("holder", [LEADER, ""])
@pytest.mark.parametrize("verb", ["pause", "resume"])
def test_an_unknown_rule_changes_nothing(written, operate, proxy, verb, holder):
    written.write(three_rules(), ["gamma"], holder)
    assert only_error(operate(f"{verb} alpha gamma betta")) == (
        "the engine has no rule named betta; did you mean beta? Nothing was changed."
    )
    assert "`eventrules status` lists them" in only_error(operate(f"{verb} zzz"))
    assert proxy.writes() == []


def test_a_leader_that_does_not_obey_gets_ten_seconds(written, operate):
    state = saved_state({"quick": saved_rule("paused"), "slow": saved_rule()})
    written.write(state).keep_renewing()
    began = time.monotonic()
    message = only_error(operate("pause --all"))
    assert time.monotonic() - began >= 10
    assert message.startswith(f"the leader {LEADER} did not pause slow within 10 s")
    assert message.endswith("The pause of quick, slow stays set.")
    assert written.pauses == ["quick", "slow"]


def test_resume_waits_until_the_rule_has_left_its_pause(written, operate, monkeypatch):
    monkeypatch.setattr(pauses, "CONFIRM_SECONDS", 2)
    written.write(saved_state({"a": saved_rule("paused")}), ["a"]).keep_renewing()
    for _ in range(2):
        assert only_error(operate("resume --all")).endswith("The pause of a was removed.")


def test_a_state_from_before_the_pause_proves_nothing(written, operate, monkeypatch):
    """The leader may have resumed the rule since it saved that."""
    monkeypatch.setattr(pauses, "CONFIRM_SECONDS", 1)
    written.write(saved_state({"a": saved_rule("paused")}))
    assert only_error(operate("pause a")).startswith("no renewal of the Lease by the leader")


def test_a_pause_that_someone_else_removes_is_no_success(written, operate, proxy):
    def undo():
        written.annotate({PAUSE + "alpha": None})
        written.renew()

    written.write(three_rules())
    proxy.inject(Before(lambda: None), "GET")
    proxy.inject(Before(undo), "GET")
    assert only_error(operate("pause alpha")).startswith("someone else has just resumed alpha")


def test_a_read_that_fails_does_not_end_the_wait(written, operate, proxy):
    written.write(three_rules(), ["alpha"]).keep_renewing(obeying=True)
    proxy.inject(Before(lambda: None), "GET")
    failures = proxy.inject(Respond(503), "GET", times=2)
    assert (operate("pause alpha").status, failures.hits) == (0, 2)


@pytest.mark.parametrize("state", [None, "{"])
def test_without_a_state_only_a_named_rule_gets_its_pause(written, operate, state):
    written.write(state).keep_renewing()
    assert only_error(operate("pause --all")).endswith("so nothing was paused.")
    assert written.pauses == []
    assert only_error(operate("pause a")).endswith(
        "version of eventrules. The pause of a stays set."
    )
    assert written.pauses == ["a"]
    assert written.get()["metadata"]["annotations"].get(STATE) == state


def test_rules_that_the_state_leaves_out_are_not_called_paused(written, operate):
    written.write(three_rules(omittedRules=2)).keep_renewing(obeying=True)
    assert operate("pause alpha").status == 0
    assert "does not show whether hidden obeyed" in only_error(operate("pause hidden"))
    assert "--all paused only the others" in only_error(operate("pause --all"))
    assert written.pauses == ["alpha", "beta", "gamma", "hidden"]


def test_a_missing_lease_is_not_created(written, operate):
    assert only_error(operate("pause a")).startswith("there is no Lease")
    assert written.get() is None


def test_a_missing_permission(written, operate, cluster, namespace):
    written.write(three_rules())
    user = cluster.user([ROLE | {"verbs": ["get"]}], namespace)
    message = only_error(operate("pause alpha", user=user))
    assert message.startswith(f"you may not update the Lease {namespace}/eventrules; ")
    assert "`update` on leases" in message and "rbac" not in message


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (Respond(403), "/eventrules: injected 403"),
        (Respond(409), "so nothing was written; run the command again"),
        (LoseReply(), "The Lease may have been changed; run the command again."),
    ],
)
def test_a_write_that_fails(written, operate, proxy, fault, words):
    written.write(three_rules())
    proxy.inject(fault, "PUT", LEASES, times=None)
    assert only_error(operate("pause alpha")).endswith(words)
