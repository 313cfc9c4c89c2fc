"""`eventrules sandbox`: a throwaway control plane, until the command is stopped."""

import contextlib
import shlex
import signal
import sys
import time
from pathlib import Path
from typing import Annotated

import typer

_CHECK_INTERVAL = 0.5


def sandbox(
    audit_log: Annotated[
        Path | None,
        typer.Option(
            dir_okay=False, metavar="FILE", help="Record each API request here, as a JSON line."
        ),
    ] = None,
    controllers: Annotated[
        bool,
        typer.Option(
            "--controllers", help="Also run the controller manager, so that workloads make pods."
        ),
    ] = False,
) -> None:
    """Start a throwaway local control plane.

    It prints the path of its kubeconfig, and runs until Ctrl-C.

    The first run downloads etcd, kube-apiserver and kube-scheduler. The variable
    EVENTRULES_SANDBOX_VERSION chooses another Kubernetes version, such as 1.29.4.

    Examples:

    \b
      eventrules sandbox
      eventrules sandbox --controllers
      eventrules sandbox --audit-log requests.jsonl
    """
    from eventrules.sandbox import ControlPlane

    for ending in (signal.SIGINT, signal.SIGTERM):
        signal.signal(ending, signal.default_int_handler)
    control_plane = ControlPlane(audit_log=audit_log, controllers=controllers)
    with contextlib.suppress(KeyboardInterrupt), control_plane:
        print(control_plane.kubeconfig, flush=True)
        print(
            f"The sandbox is ready at {control_plane.server}, with Kubernetes "
            f"{control_plane.version}. In another terminal:\n\n"
            f"  export KUBECONFIG={shlex.quote(str(control_plane.kubeconfig))}\n"
            f"  {shlex.quote(str(control_plane.kubectl))} get namespaces\n\n"
            "Pods are scheduled but never run. Ctrl-C stops it and deletes its data.",
            file=sys.stderr,
        )
        while True:
            time.sleep(_CHECK_INTERVAL)
            control_plane.check()
