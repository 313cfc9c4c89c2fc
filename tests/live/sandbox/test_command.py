"""However `eventrules sandbox` ends, its programs and its data go with it."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.waiting import wait_for


@pytest.fixture
def sandbox(request):
    command = [sys.executable, "-m", "eventrules", "sandbox", *getattr(request, "param", ())]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **pipes) as process:
        try:
            process.kubeconfig = Path(process.stdout.readline().strip())
            assert process.kubeconfig.is_file(), process.stderr.read()
            process.children = children_of(process.pid)
            assert {"etcd", "kube-apiserver", "kube-scheduler"} < set(process.children)
            yield process
        finally:
            process.kill()


def status_of(pid):
    try:
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    except OSError:
        return {}
    return {key: value.strip() for key, _, value in (line.partition(":") for line in lines)}


def children_of(parent):
    statuses = [status_of(path.name) for path in Path("/proc").glob("[0-9]*")]
    return {each["Name"]: int(each["Pid"]) for each in statuses if each.get("PPid") == str(parent)}


def leftovers(sandbox):
    states = {name: status_of(pid).get("State", "Z") for name, pid in sandbox.children.items()}
    alive = [name for name, state in states.items() if not state.startswith("Z")]
    return alive + ["data"] * sandbox.kubeconfig.parent.exists()


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_its_hint_works_until_it_is_stopped(sandbox, ending):
    hint = [next(line for line in sandbox.stderr if "export" in line), sandbox.stderr.readline()]
    assert "kube-system" in subprocess.check_output(["sh", "-c", "".join(hint)], text=True)

    sandbox.send_signal(ending)

    assert (sandbox.wait(60), sandbox.stdout.read()) == (0, "")
    assert leftovers(sandbox) == []


@pytest.mark.parametrize("sandbox", [["--controllers"]], indirect=True)
def test_nothing_outlives_a_kill(sandbox):
    assert "kube-controller" in sandbox.children  # Linux keeps 15 characters of a name.
    sandbox.kill()
    assert wait_for(lambda: not leftovers(sandbox))


def test_a_program_that_dies_is_reported(sandbox):
    os.kill(sandbox.children["kube-scheduler"], signal.SIGKILL)
    assert sandbox.wait(60) == 1
    assert "kube-scheduler was ended by signal 9" in sandbox.stderr.read()
    assert leftovers(sandbox) == []
