"""Installs a one-file package from a channel that the test builds."""

import hashlib
import io
import json
import shutil
import subprocess
import sys
import tarfile

import pytest

from eventrules.sandbox import SandboxError, install
from eventrules.sandbox.packages import MIRROR_VARIABLE, cache_folder
from tests.support.waiting import wait_for

SPECS = ["greeter==1.0"]
INSTALL = f"from eventrules.sandbox import install; print(install('tools', {SPECS}))"


@pytest.fixture(autouse=True)
def channel(tmp_path, monkeypatch):
    folder = tmp_path / "channel"
    record = {"name": "greeter", "version": "1.0", "build": "0", "build_number": 0}
    record["subdir"] = "linux-64"
    files = {
        "bin/greet": "#!/bin/sh\necho hello\n",
        "info/files": "bin/greet\n",
        "info/index.json": json.dumps(record),
    }
    for subdir in ("noarch", "linux-64"):
        (folder / subdir).mkdir(parents=True)
    package = folder / "linux-64/greeter-1.0-0.tar.bz2"
    with tarfile.open(package, "w:bz2") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(text), 0o755
            archive.addfile(member, io.BytesIO(text.encode()))
    record["sha256"] = hashlib.sha256(package.read_bytes()).hexdigest()
    (folder / "linux-64/repodata.json").write_text(json.dumps({"packages": {package.name: record}}))
    (folder / "noarch/repodata.json").write_text("{}")
    monkeypatch.setenv(MIRROR_VARIABLE, folder.as_uri())
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "a cache"))
    return folder


def greeting(programs):
    return subprocess.check_output([f"{programs}/greet"], text=True)


def start_installing():
    return subprocess.Popen(
        [sys.executable, "-c", INSTALL], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )


def test_the_first_install_reports_progress_and_later_ones_need_no_channel(channel, capfd):
    programs = install("tools", SPECS)
    first = capfd.readouterr()
    shutil.rmtree(channel)

    assert install("tools", SPECS) == programs
    assert greeting(programs) == "hello\n"
    assert (first.out, "Downloading" in first.err) == ("", True)
    assert capfd.readouterr().err == ""


def test_another_version_is_not_taken_from_the_cache():
    install("tools", SPECS)
    with pytest.raises(SandboxError, match=r"could not install greeter==2\.0"):
        install("tools", ["greeter==2.0"])


def test_a_missing_version_is_answered_with_those_that_exist():
    with pytest.raises(SandboxError, match=r"has no greeter==2\.0\.\n.*its versions: 1\.0\.$"):
        install("tools", ["greeter==2.0"])


def test_concurrent_installs_download_once():
    installers = [start_installing() for _ in range(3)]
    outputs = [installer.communicate() for installer in installers]
    assert [installer.returncode for installer in installers] == [0, 0, 0]
    assert sum("Downloading" in progress for _, progress in outputs) == 1
    assert {greeting(path.strip()) for path, _ in outputs} == {"hello\n"}


def test_a_killed_install_does_not_block_the_next(endpoint, monkeypatch):
    endpoint.hang()
    with monkeypatch.context() as patch:
        patch.setenv(MIRROR_VARIABLE, f"{endpoint.url}/channel")
        with start_installing() as installer:
            try:
                wait_for(lambda: endpoint.requests)
            finally:
                installer.kill()
    assert greeting(install("tools", SPECS)) == "hello\n"


def test_a_half_written_install_is_done_again():
    programs = install("tools", SPECS)
    (programs.parent / ".complete").unlink()
    (programs / "greet").write_text("")
    assert greeting(install("tools", SPECS)) == "hello\n"


def test_an_unwritable_cache_names_the_setting(tmp_path):
    (tmp_path / "a cache").write_text("a file is in the way")
    with pytest.raises(SandboxError, match=r"cannot write to .*\n.*XDG_CACHE_HOME"):
        install("tools", SPECS)


@pytest.mark.parametrize("value", ["", "relative"])
def test_the_cache_defaults_to_the_home_folder(monkeypatch, tmp_path, value):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", value)
    assert cache_folder() == tmp_path / ".cache/eventrules"
