from random import Random

from tests.soak.creations import Creations
from tests.soak.delivery_ledger import Sent, balance_requests
from tests.soak.delivery_rules import PATH, REQUESTS, delivery_rules
from tests.soak.direct import NAMESPACE
from tests.soak.gaps import WitnessingProxy
from tests.soak.ledger import TOLERATION, Balance, Ledger
from tests.soak.receiver import Receiver
from tests.soak.soak import soak
from tests.support.cluster import PATCH_TYPES, pod
from tests.support.deliveries import Replicas, post
from tests.support.engine import Engines
from tests.support.proxy import Proxy
from tests.support.waiting import wait_for


def test_the_ledger_finds_lost_repeated_and_stray_writes(cluster, control_plane):
    cluster.new_namespace(NAMESPACE)
    user = cluster.user([{"resources": ["pods"], "verbs": ["patch"]}], NAMESPACE)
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


def test_a_second_creation_shows_though_the_first_object_has_gone(cluster, control_plane, tmp_path):
    cluster.new_namespace(NAMESPACE)
    with (
        Proxy(control_plane) as proxy,
        Receiver(Random(1)) as receiver,
        Engines(tmp_path, None, NAMESPACE) as engines,
    ):
        replicas = Replicas(cluster, engines, proxy)
        engine = replicas.lead(delivery_rules(receiver.url)[0])
        sent = {"a": Sent(202, [202])}
        creations = Creations(cluster, replicas.user.name, sent)

        def send():
            return post(engine, {"id": "a", "wanted": True}, PATH, {"Idempotency-Key": "a"}).data

        def balance():
            return balance_requests(sent, creations.counts(), receiver.keys(REQUESTS), ())

        send()
        [delivery] = replicas.deliveries()
        sent["a"].delivery = delivery["metadata"]["name"]
        wait_for(lambda: creations.sweep(kept_seconds=0) or sent["a"].is_deleted)
        assert balance().is_clean

        cluster.delete(delivery)  # So the engine no longer knows the id.
        wait_for(lambda: b"already" not in send())
        wait_for(lambda: balance().repeated == ["a"])  # By the audit log alone: no sweep has run.


def test_a_short_soak_accounts_for_everything(cluster, control_plane, tmp_path):
    with WitnessingProxy(control_plane) as proxy:
        result = soak(cluster, proxy, tmp_path, seconds=30, seed=1)
    assert result.is_clean, str(result)
    assert result.audited > result.balance.matches / 2  # Or the audit log was no witness.
