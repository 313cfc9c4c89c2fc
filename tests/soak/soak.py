"""Churns pods under faults, and counts lost and repeated writes. `make soak` runs it."""

import argparse
import contextlib
import io
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from random import Random

from eventrules.sandbox import ControlPlane
from tests.soak.chaos import Chaos
from tests.soak.churn import NAMESPACE, Churn
from tests.soak.fleet import Fleet
from tests.soak.ledger import Balance, Ledger
from tests.support.cluster import Cluster
from tests.support.engine import Engines
from tests.support.proxy import Proxy

# After the last fault, with no restart to help. Twice a request's timeout plus the longest backoff.
GRACE_SECONDS = 120
MEMORY_STEPS = 10


@dataclass
class Result:
    balance: Balance
    audited: int
    longest_wait: float
    chaos: Chaos
    memory: list

    def __str__(self):
        balance = self.balance
        lines = [f"matches   {balance.matches}"]
        for kind in ("lost", "repeated", "stray"):
            names = getattr(balance, kind)
            lines.append(f"{kind:<9} {len(names)} {' '.join(names[:10])}".rstrip())
        lines.append(f"writes in the audit log: {self.audited}")
        lines.append(f"longest wait for a write: {self.longest_wait:.0f} s")
        lines.append("faults: " + ", ".join(f"{k} x{n}" for k, n in self.chaos.struck.items()))
        for signal, times in self.chaos.takeovers.items():
            each = ", ".join(f"{leads:.1f} ({listed:.1f})" for leads, listed in times)
            lines.append(f"seconds from {signal} until the other leads (and has listed): {each}")
        lines.append("resident memory, MiB:\n  second  steady engine  larger replica")
        lines += [f"  {at:6.0f}  {one:13.1f}  {other:14.1f}" for at, one, other in self.memory]
        return "\n".join(lines)


def engine_identity(cluster):
    cluster.new_namespace(NAMESPACE)
    pods = {"resources": ["pods"], "verbs": ["get", "list", "watch", "patch"]}
    user = cluster.user([pods, {"resources": ["events"], "verbs": ["create"]}], NAMESPACE)
    leases = {"apiGroups": ["coordination.k8s.io"], "resources": ["leases"]}
    user.grant([{**leases, "verbs": ["get", "create", "update"]}], "default")
    return user


def soak(cluster, proxy, folder, seconds, seed, announce=print):
    user = engine_identity(cluster)
    ledger = Ledger(cluster.control_plane.audit_log, user.name)
    churn = Churn(cluster, ledger, Random(seed))
    with Engines(folder, proxy.kubeconfig_for(user), NAMESPACE) as engines:
        fleet = Fleet(engines, cluster)
        chaos = Chaos(cluster.control_plane, proxy, fleet, Random(seed), seconds)
        stopped = threading.Event()
        with ThreadPoolExecutor() as threads:
            churning = threads.submit(churn.run, stopped)
            memory = threads.submit(_sample_memory, fleet, stopped)
            try:
                chaos.run(announce)
            finally:
                stopped.set()
                churning.result()
        deadline = time.monotonic() + GRACE_SECONDS
        churn.sweep()
        while ledger.unhandled() and time.monotonic() < deadline:
            time.sleep(1)
            churn.sweep()
        fleet.check()
        for engine in (fleet.standby(), fleet.leader(), fleet.steady):
            assert engine.stop().status == 0
        churn.sweep()
    audited = ledger.audited_writes().total()
    return Result(ledger.balance(), audited, churn.longest_wait, chaos, memory.result())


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
            Proxy(control_plane) as proxy,
            contextlib.redirect_stdout(output),
        ):
            # No clean-up: the plane is thrown away, and emptying it after a long soak can fail.
            cluster = Cluster(control_plane)
            result = soak(cluster, proxy, Path(folder), options.seconds, options.seed, announce)
    finally:
        if not (result and result.balance.is_clean):
            with tempfile.NamedTemporaryFile("w", prefix="soak-", delete=False) as file:
                file.write(output.getvalue())
            print(f"The engines' output is in {file.name}", file=sys.stderr)
    print(result)
    return 0 if result.balance.is_clean else 1


if __name__ == "__main__":
    sys.exit(main())
