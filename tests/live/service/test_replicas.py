"""`--leader-elect` and signals, through the real command with its real timings."""

import signal

from tests.support.cluster import pod
from tests.support.operations import LEASES, LISTEN, Listener, holder_of, lease
from tests.support.proxy import Hold, Proxy, Respond, Stall

RULE = """
name: mark
watch: {resource: pods, namespaces: [$NS]}
filter: {createdAfter: start}
triggers:
  - patch: {metadata: {annotations: {mark: one}}}
"""
CALLING = """
name: call
watch: {resource: pods, namespaces: [$NS]}
triggers:
  - http: {url: "URL", timeout: 2m}
  - patch: {metadata: {annotations: {called: "yes"}}}
"""
ELECT = ("--leader-elect", *LISTEN)


def patched(proxy):
    """The pods that the server patched, in order."""
    return [each.path.rpartition("/")[2] for each in proxy.writes("/pods/") if each.status == 200]


def stand_by(engines, rules, *options, **settings):
    standby = engines.spawn(rules, *ELECT, *options, **settings)
    standby.wait_for_log("standing by")
    return standby


def test_killing_the_leader_loses_no_pod_and_repeats_no_write(engines, cluster, namespace, proxy):
    rules = engines.write(RULE, "rules.yaml")
    leader = engines.start(rules, *ELECT)
    standby = stand_by(engines, rules)
    probes = Listener(standby)
    assert probes.is_ready() and probes.is_healthy()
    assert (Listener(leader).value("leader"), probes.value("leader")) == (1, 0)
    assert probes.value("actions_total", rule="mark", outcome="failed") == 0
    assert len([each for each in proxy.requests if each.is_watch]) <= 1

    cluster.create(pod("before", namespace))
    leader.wait_for_actions()
    proxy.inject(in_flight := Hold(), "PATCH", "/pods/")
    cluster.create(pod("in-flight", namespace))
    leader.wait_for(lambda: in_flight.arrived)
    leader.kill()
    between = cluster.create(pod("between", namespace))
    engines.write(RULE.replace("one", "two"), "rules.yaml")
    standby.wait_for_log("rules reloaded")

    # Both are older than the term, though not than the process, as `createdAfter: start` asks.
    standby.wait_for_actions(2)
    assert cluster.get(between)["metadata"]["annotations"]["mark"] == "two"
    assert probes.is_ready()
    assert (probes.value("leader"), probes.value("leader_terms_total")) == (1, 1)
    assert standby.stop().status == 0
    assert sorted(patched(proxy)) == ["before", "between", "in-flight"]


def test_sigterm_finishes_what_is_in_flight_and_then_hands_over(
    engines, cluster, namespace, proxy, endpoint
):
    user = cluster.user([{"resources": ["pods"], "verbs": ["list", "watch", "patch"]}], namespace)
    leases = {"apiGroups": ["coordination.k8s.io"], "resources": ["leases"]}
    named = {**leases, "resourceNames": ["team.a"], "verbs": ["get", "update"]}
    user.grant([{**leases, "verbs": ["create"]}, named], "default")
    user.grant([{"resources": ["pods"], "verbs": ["get"]}], namespace)
    rules = engines.write(CALLING.replace("URL", endpoint.url))
    identity = {"kubeconfig": proxy.kubeconfig_for(user)}
    leader = engines.start(rules, *ELECT, "--lease", "team.a", **identity)
    standby = stand_by(engines, rules, "--lease", "team.a", **identity)
    holder = holder_of(cluster, "team.a")

    endpoint.hang()
    cluster.create(pod("in-flight", namespace))
    leader.wait_for(lambda: endpoint.requests)
    leader.signal(signal.SIGTERM)
    leader.wait_for_log("stopping")
    cluster.create(pod("later", namespace))
    probes = Listener(leader)
    assert probes.is_healthy() and not probes.is_ready()
    assert holder_of(cluster, "team.a") == holder
    endpoint.release()

    assert leader.wait().status == 0
    assert leader.names(trigger="patch") == ["in-flight"]
    assert leader.stderr.splitlines()[-1].endswith("released the Lease lease=default/team.a")
    standby.wait_for_actions(trigger="patch")
    assert standby.stop().names(trigger="patch") == ["later"]
    assert len(endpoint.requests) == 2
    assert not holder_of(cluster, "team.a")
    assert "ERROR" not in leader.stderr + standby.stderr


def test_a_second_signal_does_not_wait_but_still_releases(engines, cluster, namespace, endpoint):
    leader = engines.start(CALLING.replace("URL", endpoint.url), *ELECT)
    endpoint.hang()
    cluster.create(pod("in-flight", namespace))
    leader.wait_for(lambda: endpoint.requests)
    leader.signal(signal.SIGTERM)
    leader.wait_for_log("stopping")
    leader.signal(signal.SIGINT)
    assert leader.wait().status == 0
    assert "stopping now" in leader.stderr
    assert leader.actions() == []
    assert not holder_of(cluster, "eventrules")


def test_a_slow_server_and_then_an_outage_end_no_replica_and_one_acts_afterwards(
    engines, cluster, control_plane, namespace, proxy
):
    rules = engines.write(RULE)
    replicas = [engines.start(rules, *ELECT), stand_by(engines, rules)]
    probes = [Listener(each).wait_until_ready() for each in replicas]

    def all_pass_their_probes():
        return all(each.is_healthy() and each.is_ready() for each in probes)

    slow = proxy.inject(Stall(), times=None)
    for replica in replicas:
        replica.wait_for_log("did not answer in time")
    assert all_pass_their_probes()
    control_plane.stop_api_server()
    slow.remove()
    replicas[0].wait_for_log("lost the Lease")
    assert all_pass_their_probes()
    assert [each.value("leader") for each in probes] == [0, 0]
    assert all(each.value("lease_errors_total") for each in probes)

    control_plane.start_api_server()
    names = [f"pod-{number}" for number in range(5)]
    for name in names:
        cluster.create(pod(name, namespace))
    replicas[0].wait_for(lambda: sum(len(each.actions("done")) for each in replicas) >= 5)
    assert sorted(each.value("leader") for each in probes) == [0, 1]
    assert sorted(sorted(each.names()) for each in replicas) == [[], names]
    assert sorted(patched(proxy)) == names
    assert all_pass_their_probes()


def test_a_leader_cut_off_from_the_lease_alone_stops_writing_before_the_other_starts(
    engines, cluster, control_plane, namespace, proxy
):
    rules = engines.write(RULE + "retry: {delay: 100ms, maxDelay: 100ms}")
    with Proxy(control_plane) as other_way:
        leader = engines.start(rules, *ELECT)
        standby = stand_by(engines, rules, kubeconfig=other_way.kubeconfig)
        proxy.inject(Stall(), path=LEASES, times=None)
        proxy.inject(Respond(500), "PATCH", times=None)  # So it writes for as long as it leads.
        cluster.create(pod("wanted", namespace))
        standby.wait_for_actions()
        leader.wait_for_log("lost the Lease")
        assert leader.stop().status == 0
    takeover = other_way.writes(LEASES)[0]
    assert proxy.writes("/pods/")[-1].time < takeover.time


def test_a_replica_that_may_not_use_the_lease_says_so_once_and_does_not_act(
    engines, cluster, namespace, proxy
):
    refusal = proxy.inject(Respond(403), path=LEASES, times=None)
    engine = engines.spawn(RULE, *ELECT)
    probes = Listener(engine).wait_until_ready()
    cluster.create(pod("waits", namespace))
    engine.wait_for(lambda: probes.value("lease_errors_total") >= 2)
    assert all(LEASES in each.path for each in proxy.requests)
    refusal.remove()
    engine.wait_for_log(" listed ")
    assert engine.stderr.count("cannot use the Lease") == 1


def test_a_dry_run_takes_no_lease(engines, cluster, namespace, proxy):
    cluster.create(lease("eventrules", holderIdentity="the-real-one", leaseDurationSeconds=900))
    engine = engines.start(RULE.replace("createdAfter: start", "prefix: a"), *ELECT, "--dry-run")
    cluster.create(pod("a", namespace))
    engine.wait_for_actions(outcome="dry-run")
    assert engine.stop().status == 0
    assert not [each for each in proxy.requests if LEASES in each.path or each.method != "GET"]
