"""When there can be no sandbox, the command says why and what to do instead."""

import signal
import subprocess
import sys

import pytest

from eventrules.sandbox.packages import MIRROR_VARIABLE
from eventrules.sandbox.versions import VERSION_VARIABLE
from tests.support.waiting import wait_for


@pytest.fixture(autouse=True)
def empty_cache_and_local_channel(monkeypatch, tmp_path, endpoint):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv(MIRROR_VARIABLE, endpoint.url.replace("//", "//user:hunter2@") + "/channel")


def command(setup="pass"):
    script = f"import platform, sys; {setup}; from eventrules.cli.main import main; main()"
    return [sys.executable, "-c", script, "sandbox"]


def failure(setup="pass"):
    done = subprocess.run(command(setup), capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout) == (1, "")
    assert "Traceback" not in done.stderr
    return done.stderr


@pytest.mark.parametrize(
    ("setup", "name"),
    [
        ("platform.system = lambda: 'Darwin'", "macOS"),
        ("platform.machine = lambda: 'aarch64'", "Linux on aarch64"),
        ("platform.libc_ver = lambda: ('', '')", "Linux without glibc"),
    ],
)
def test_an_unsupported_platform_is_pointed_to_kind(setup, name):
    message = failure(setup)
    assert f"this is {name}" in message
    assert "kind create cluster" in message


@pytest.mark.parametrize("module", ["rattler", "cryptography"])
def test_a_missing_extra_is_named(module):
    assert "pip install '.[sandbox]'" in failure(f"sys.modules[{module!r}] = None")


@pytest.mark.parametrize("version", ["1.29", "latest", "1.29.*", "1.29.4 etcd"])
def test_a_bad_version_is_refused_before_any_download(monkeypatch, endpoint, version):
    monkeypatch.setenv(VERSION_VARIABLE, version)
    assert f"{VERSION_VARIABLE} is {version!r}" in failure()
    assert endpoint.requests == []


def test_a_failed_download_gives_the_cause_but_no_password(endpoint):
    endpoint.reply_with(*[403] * 100)
    message = failure()
    assert "could not install etcd" in message
    assert "403" in message
    assert MIRROR_VARIABLE in message
    assert "hunter2" not in message


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_a_stuck_download_can_be_interrupted(endpoint, ending):
    endpoint.hang()
    with subprocess.Popen(command(), stderr=subprocess.PIPE, text=True) as process:
        try:
            wait_for(lambda: endpoint.requests)
            process.send_signal(ending)
            _, errors = process.communicate(timeout=60)
        finally:
            process.kill()
    assert (process.returncode, errors.splitlines()[1:]) == (0, [])
