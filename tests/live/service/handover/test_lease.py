"""The Lease holds the state, while others edit, fill, damage or delete it."""

import json
from base64 import b64encode

from tests.support.handover import (
    BOTH,
    LEASE,
    LOSS,
    PAUSED,
    STATE,
    lost_events,
    on_add,
    on_delete,
    reporting,
    stop,
    wait_until_watching,
    warnings_of,
)
from tests.support.operations import LEASES, Listener
from tests.support.proxy import Before

ANNOTATION_BYTES = 256 * 1024  # The API server's bound for all keys and values together.


def test_deleting_the_lease_loses_no_state_and_resumes_no_rule(site, cluster, proxy):
    pause = f"{PAUSED}added"
    rules = BOTH + on_add(filter={"prefix": "new"})
    site.create("a")
    leader = site.lead(rules)
    site.annotate({pause: "by someone"})
    leader.wait_for(lambda: site.saved("added").get("state") == "paused")
    site.create("new")

    cluster.delete(LEASE)
    leader.wait_for(site.lease)
    assert site.annotations()[pause] == "by someone"
    assert site.saved("deleted")["replay"]
    # Once more, so late that only the release can put it back.
    proxy.inject(Before(lambda: cluster.delete(LEASE)), "GET", LEASES)
    stop(leader)
    assert site.annotations()[pause] == "by someone"

    site.change("a")
    heir = site.lead(rules)
    site.settle(heir)
    assert (site.values("updated"), site.names("deleted")) == (["a 0>1"], ["a"])
    assert site.names("added") == []
    site.annotate({pause: None})
    heir.wait_for(lambda: site.names("added") == ["new"])
    assert pause not in site.annotations()
    assert LOSS not in heir.stderr


def test_other_annotations_are_never_overwritten_and_never_fail_a_renewal(site, proxy):
    leader = site.lead(BOTH)
    site.annotate({"example.com/leaving": "yes"})
    site.wait_for_renewal()
    edit = {"example.com/leaving": None, "example.com/coming": "yes"}
    race = proxy.inject(Before(lambda: site.annotate(edit)), "PUT", LEASES)
    leader.wait_for(lambda: race.hits and "example.com/coming" in site.annotations())
    site.wait_for_renewal()
    assert site.annotations().keys() == {"example.com/coming", STATE}

    filler = "example.com/coming"
    site.annotate({STATE: None, filler: "x" * (ANNOTATION_BYTES - len(filler))})
    site.wait_for_renewal()
    leader.wait_for_log("cannot save the state")
    site.wait_for_renewal()
    assert site.annotations().keys() == {filler}

    site.annotate({filler: None})
    leader.wait_for(lambda: site.saved("deleted"))
    probes = Listener(leader)
    assert (probes.value("leader_terms_total"), probes.value("lease_errors_total")) == (1, 0)
    assert leader.stderr.count("cannot save the state") == 1


def with_version(state, version):
    for rule in state["rules"].values():
        [replay] = rule["replay"]
        replay["versions"] = dict.fromkeys(replay["versions"], version)
    return state


DAMAGE = {
    "cut-short": lambda state: json.dumps(state)[:-20],
    "wrong-shape": lambda state: json.dumps({**state, "rules": ["deleted"]}),
    "later-format": lambda state: json.dumps({**state, "format": 1000}),
    "no-version": lambda state: json.dumps(with_version(state, "nonsense")),
}


def test_state_that_cannot_be_read_is_reported_and_replays_nothing(site):
    site.create(*DAMAGE)
    stop(site.lead(BOTH))
    for name, damage in DAMAGE.items():
        site.change(name)
        site.annotate({STATE: damage(site.state())})
        heir = site.lead(BOTH)
        site.settle(heir)
        assert lost_events(heir) == {"updated": 1, "deleted": 1}, name
        stop(heir)
        assert len(warnings_of(heir, LOSS)) == 2, name
        assert site.state()["format"] == 1
        assert site.saved("deleted")["lost"], name
    assert site.names("updated") + site.names("deleted") == []


def test_the_state_holds_no_body_and_no_secret_data(site, cluster, endpoint):
    def secret(name):
        metadata = {"name": name, "namespace": "shared-secrets", "labels": {"a": "body-of-label"}}
        return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata}

    def watching(name, events, *before, **keys):
        watch = {"resource": "secrets"}
        return reporting(name, events, "shared-secrets", *before, watch=watch, **keys)

    cluster.new_namespace("shared-secrets")
    site.grant("secret-copy")
    values = ["hunter2-before", "hunter2-after"]
    for name in ("changed", "gone"):
        cluster.create({**secret(name), "stringData": {"value": values[0]}})
    check = {"that": "object.data.absent", "message": "refused {{ object.data.value }}"}
    # The API server's refusal of this label quotes its value.
    invalid = {"patch": {"metadata": {"labels": {"copy": "!{{ object.data.value }}"}}}}
    leader = site.lead(
        watching("updated", "UPDATE")
        + watching("deleted", "DELETE")
        + watching("checked", "UPDATE", checks=[check])
        + watching("invalid", "UPDATE", invalid)
        + on_delete("maps")
    )
    endpoint.refuse(lambda call: True)
    cluster.patch(secret("changed"), {"stringData": {"value": values[1]}})
    cluster.delete(secret("gone"))
    site.deleted.create("map", value="body-of-map")
    site.deleted.delete("map")
    stuck = ("updated", "deleted", "maps")
    leader.wait_for(lambda: all(site.calls(name, 503) for name in stuck))
    leader.wait_for(lambda: all(leader.actions(rule=name) for name in ("checked", "invalid")))
    stop(leader)

    assert all(site.saved(name)["replay"][0]["objects"] for name in stuck)
    assert site.saved("invalid")["lastError"]
    hidden = ["hunter2", "body-of", *(b64encode(each.encode()).decode()[:16] for each in values)]
    assert [each for each in hidden if each in json.dumps(site.lease())] == []


def test_a_lease_that_is_deleted_with_its_leader_is_reported(site, cluster):
    leader = site.lead(BOTH)
    standby = site.stand_by(BOTH)
    leader.kill()
    cluster.delete(LEASE)
    assert lost_events(wait_until_watching(standby)) == {"updated": 1, "deleted": 1}
    assert warnings_of(standby, "the saved state was deleted")
