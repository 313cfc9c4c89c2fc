from tests.soak.direct import NAMESPACE
from tests.soak.gaps import WitnessingProxy
from tests.soak.ledger import TOLERATION, Balance, Ledger
from tests.soak.soak import engine_identity, soak
from tests.support.cluster import PATCH_TYPES, pod
from tests.support.waiting import wait_for


def test_the_ledger_finds_lost_repeated_and_stray_writes(cluster, control_plane):
    user = engine_identity(cluster)
    ledger = Ledger(control_plane.audit_log, user.name)
    ledger.matches |= {"once", "never", "twice-to-no-effect", "twice-unaudited"}
    append = [{"op": "add", "path": "/spec/tolerations/-", "value": {"key": TOLERATION}}]
    append[0]["value"]["operator"] = "Exists"
    for name, token, patches in [
        ("once", user.token, [append]),
        ("never", user.token, []),
        ("twice-to-no-effect", user.token, [append, []]),
        ("twice-unaudited", None, [append, append]),
        ("left-alone", user.token, []),
        ("unmatched", user.token, [append]),
    ]:
        target = cluster.create(pod(name, NAMESPACE))
        headers = {"Content-Type": PATCH_TYPES["json"]}
        for patch in patches:
            cluster.expect("PATCH", cluster.path(target), patch, headers=headers, token=token)
        ledger.note(cluster.get(target))

    wait_for(lambda: ledger.audited_writes().total() == 4)
    repeated = ["twice-to-no-effect", "twice-unaudited"]
    assert ledger.balance() == Balance(4, lost=["never"], repeated=repeated, stray=["unmatched"])
    assert not ledger.balance().is_clean


def test_a_short_soak_accounts_for_each_write_event_and_firing(cluster, control_plane, tmp_path):
    with WitnessingProxy(control_plane) as proxy:
        result = soak(cluster, proxy, tmp_path, seconds=30, seed=1)
    assert result.is_clean, str(result)
    assert result.audited > result.balance.matches / 2  # Or the audit log was no witness.
