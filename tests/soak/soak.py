"""Runs engines under faults, and accounts for each write, event, firing and request."""

import argparse
import contextlib
import copy
import io
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path
from random import Random

from eventrules.sandbox import ControlPlane, SandboxError
from tests.soak.audit import pod_writes
from tests.soak.chaos import Chaos
from tests.soak.churn import Churn
from tests.soak.counters import Counters
from tests.soak.crashes import crashes_in, lease_writes
from tests.soak.creations import Creations
from tests.soak.delivery_ledger import balance_requests, balance_ticks, missed_ticks
from tests.soak.delivery_rules import REQUESTS, TICKS
from tests.soak.direct import NAMESPACE
from tests.soak.event_ledger import balance_deletions, balance_updates
from tests.soak.firing_ledger import End, balance_firings
from tests.soak.fleet import Fleet
from tests.soak.gaps import WitnessingProxy
from tests.soak.ledger import Ledger
from tests.soak.receiver import Receiver
from tests.soak.result import Deliveries, Events, Firings, Result
from tests.soak.sender import Sender
from tests.soak.step_pods import StepPods
from tests.soak.step_rules import PREFIX
from tests.support.cluster import Cluster
from tests.support.deliveries import Replicas
from tests.support.deploy import reserve_address
from tests.support.engine import Engines
from tests.support.waiting import wait_for

# After the last fault, with no restart to help. Twice a request's timeout plus the longest backoff.
GRACE_SECONDS = 120
MEMORY_STEPS = 10


def soak(cluster, proxy, folder, seconds, seed, announce=print):
    cluster.new_namespace(NAMESPACE)
    with (
        _reserved_port() as one_port,
        _reserved_port() as other_port,
        Receiver(Random(seed)) as receiver,
        Engines(folder, None, NAMESPACE) as engines,
    ):
        account, ports = Replicas(cluster, engines, proxy), (one_port, other_port)
        user = account.user
        ledger = Ledger(cluster.control_plane.audit_log, user.name)
        churn = Churn(cluster, ledger, Random(seed))
        counters = Counters(cluster, Random(seed))
        sender = Sender(ports, Random(seed))
        creations = Creations(cluster, user.name, sender.sent)
        steady_kubeconfig = proxy.kubeconfig_for(_with_new_token(cluster, user))
        fleet = Fleet(engines, account, cluster, receiver.url, ports, steady_kubeconfig)
        step_pods = StepPods(cluster, receiver, fleet.edits, Random(seed))
        chaos = Chaos(cluster.control_plane, proxy, fleet, step_pods, Random(seed), seconds)

        def events():
            gaps = proxy.gaps_of(user)
            return _balance_events(counters.lives, receiver, gaps, fleet.log(), chaos.pauses)

        def firings(unbalanced_metrics):
            seen = step_pods.firings(pod_writes(cluster.control_plane.audit_log, user.name))
            ends, crashes = filter(None, map(End.of, fleet.log())), crashes_in(lease_writes(proxy))
            balance = balance_firings(seen, ends, crashes, chaos.pauses)
            return Firings(balance, len(crashes), unbalanced_metrics)

        def deliveries():
            creations.sweep()
            made, waiting = creations.counts(), creations.unfinished(REQUESTS)
            missed = set().union(*map(missed_ticks, fleet.log()))
            requests = balance_requests(sender.sent, made, receiver.keys(REQUESTS), waiting)
            ticks = balance_ticks(began, ended, missed, made, receiver.keys(TICKS))
            return Deliveries(requests, ticks, sender.sent, len(missed))

        first_tick = min(wait_for(lambda: receiver.keys(TICKS)))  # A new schedule owes no earlier.
        began, stopped = datetime.fromisoformat(first_tick).timestamp() - 1, threading.Event()
        loads = (churn, counters, step_pods, sender, creations)
        with ThreadPoolExecutor(len(loads) + 1) as threads:
            running = [threads.submit(each.run, stopped) for each in loads]
            memory = threads.submit(_sample_memory, fleet, stopped)
            try:
                chaos.run(announce)
            finally:
                stopped.set()
                ended = time.time()
                for each in running:
                    each.result()
        deadline = time.monotonic() + GRACE_SECONDS
        while time.monotonic() < deadline:
            churn.sweep()
            if not deliveries().resent_after_deletion:
                sender.resend_latest()
            metrics = fleet.unbalanced_metrics()
            parts = events(), firings(metrics), deliveries()
            if not (ledger.unhandled() or any(each.are_owed for each in parts)):
                break
            time.sleep(1)
        fleet.check()
        delivered = deliveries()
        for engine in (fleet.standby(), fleet.leader(), fleet.steady):
            assert engine.stop().status == 0
        churn.sweep()
    audited = ledger.audited_writes().total()
    balances = ledger.balance(), events(), firings(metrics), delivered
    return Result(*balances, audited, churn.longest_wait, chaos, memory.result())


@contextlib.contextmanager
def _reserved_port():
    """No other process gets it while its replica is down."""
    reservation, address = reserve_address()
    with reservation:
        yield address.rpartition(":")[2]


def _with_new_token(cluster, user):
    """The same user to the audit log, but the proxy can tell their watches apart."""
    twin, path = copy.copy(user), f"{cluster.path(user.service_account)}/token"
    twin.token = cluster.expect("POST", path, {"spec": {}})["status"]["token"]
    assert twin.token != user.token
    return twin


def _balance_events(lives, receiver, gaps, log, pauses):
    deliveries, gap_warnings, loss_warnings = receiver.deliveries(), [], []
    paused = {"UPDATE": [], "DELETE": []}
    for line in (each for each in log if each["message"] in ("events were lost", "firing lost")):
        if missed_ticks(line):  # The delivery ledger judges those.
            continue
        end = End.of(line)
        if "what came and went in it is missed" in line["reason"]:
            gap_warnings.append(line)
        elif end and end.is_loss_in(pauses):
            paused[end.event].append(end.pod)
        elif not (end and end.rule.startswith(PREFIX)):  # The firing ledger judges those.
            loss_warnings.append(line)
    return Events(
        updates=balance_updates(lives, deliveries, gaps, paused["UPDATE"]),
        deletions=balance_deletions(lives, deliveries, gaps, paused["DELETE"]),
        gaps=len(gaps),
        gap_warnings=gap_warnings,
        loss_warnings=loss_warnings,
    )


def _sample_memory(fleet, stopped):
    began = time.monotonic()
    samples = [(0, *fleet.memory())]
    while not stopped.wait(1):
        samples.append((time.monotonic() - began, *fleet.memory()))
    last = len(samples) - 1
    return [samples[last * step // MEMORY_STEPS] for step in range(MEMORY_STEPS + 1)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=600, help="default: 600")
    parser.add_argument("--seed", type=int, default=1, help="chooses the faults; default: 1")
    options = parser.parse_args()
    began = time.monotonic()

    def announce(fault):
        print(f"{time.monotonic() - began:5.0f} s  {fault}", file=sys.stderr)

    output, result = io.StringIO(), None
    try:
        with (
            tempfile.TemporaryDirectory() as folder,
            ControlPlane(audit_log=Path(folder, "audit.log")) as control_plane,
            WitnessingProxy(control_plane) as proxy,
            contextlib.redirect_stdout(output),
        ):
            # No clean-up: the plane is thrown away, and emptying it after a long soak can fail.
            cluster = Cluster(control_plane)
            result = soak(cluster, proxy, Path(folder), options.seconds, options.seed, announce)
    finally:
        if not (result and result.is_clean):
            with tempfile.NamedTemporaryFile("w", prefix="soak-", delete=False) as file:
                file.write(output.getvalue())
            print(f"The engines' output is in {file.name}", file=sys.stderr)
    print(result)
    return 0 if result.is_clean else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except SandboxError as error:
        sys.exit(f"error: {error}")
