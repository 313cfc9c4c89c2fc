import asyncio
import os
import time

import pytest
import uvloop

from eventrules.cluster.auth import exec_plugin
from eventrules.cluster.auth.credentials import load_credentials
from eventrules.cluster.errors import CredentialsError
from tests.cluster.kubeconfigs import V1, Plugin, write_kubeconfig
from tests.support.waiting import eventually

SECRET = "s3cr3t-never-shown"


@pytest.fixture
def plugin(tmp_path):
    return Plugin(tmp_path)


@pytest.fixture
def load(tmp_path, plugin):
    def load(**spec):
        path = write_kubeconfig(tmp_path / "config", user={"exec": plugin.spec | spec})
        return load_credentials(path, None).identity

    return load


async def test_it_runs_once_when_first_needed_and_once_more_after_expiry(plugin, load, monkeypatch):
    plugin.gives(token="one", expirationTimestamp="2100-01-01T00:00:00Z")
    source = load()
    assert plugin.runs == []
    await source.get()
    plugin.gives(token="two")
    assert (await source.get()).authorization == "Bearer one"
    monkeypatch.setattr(time, "time", lambda: 4102444800)
    identities = await asyncio.gather(*(source.get() for _ in range(20)))
    assert {each.authorization for each in identities} == {"Bearer two"}
    assert len(plugin.runs) == 2


async def test_a_late_rejection_of_the_old_token_does_not_run_it_again(plugin, load):
    plugin.gives(token="one")
    source = load()
    old = await source.get()
    assert await source.get(rejected=old) is await source.get(rejected=old)
    assert len(plugin.runs) == 2


async def test_a_failure_is_shared_and_its_standard_error_is_seen(plugin, load, capfd):
    plugin.does("sys.exit('please log in')")
    source = load()
    errors = await asyncio.gather(*(source.get() for _ in range(20)), return_exceptions=True)
    assert all("exit status 1" in str(error) for error in errors)
    assert capfd.readouterr().err == "please log in\n"
    plugin.gives(token="one")
    assert (await source.get()).authorization == "Bearer one"


async def test_a_caller_who_gives_up_does_not_end_the_run(plugin, load):
    plugin.gives(token="one")
    source = load()
    first, second = asyncio.create_task(source.get()), asyncio.create_task(source.get())
    await asyncio.sleep(0)
    first.cancel()
    assert (await second).authorization == "Bearer one"


async def test_closing_ends_a_running_plugin(plugin, load, tmp_path):
    plugin.does("import time; (folder / 'pid').write_text(str(os.getpid())); time.sleep(100)")
    (tmp_path / "pid").touch()
    source = load()
    waiting = asyncio.create_task(source.get())
    pid = int(await eventually((tmp_path / "pid").read_text))
    waiting.cancel()
    await source.close()
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)


async def test_a_hung_plugin_times_out(plugin, load, monkeypatch):
    monkeypatch.setattr(exec_plugin, "TIMEOUT_SECONDS", 0.1)
    plugin.does("import time; time.sleep(100)")
    with pytest.raises(CredentialsError, match="did not finish"):
        await load().get()


@pytest.mark.parametrize(("mode", "interactive"), [("Never", False), ("IfAvailable", True)])
async def test_it_is_told_whether_it_may_prompt(plugin, load, monkeypatch, mode, interactive):
    monkeypatch.setattr(os, "isatty", lambda descriptor: True)
    plugin.gives(token="one")
    await load(interactiveMode=mode).get()
    assert plugin.runs[0]["info"]["spec"] == {"interactive": interactive}


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ({"command": "./missing", "installHint": "brew\ninstall it"}, "not found; brew install it"),
        ({"command": "./runs"}, "Permission denied"),
        ({"interactiveMode": "Always"}, "no terminal"),
    ],
)
async def test_a_plugin_that_cannot_start_is_explained(load, monkeypatch, spec, expected):
    monkeypatch.setattr(os, "isatty", lambda descriptor: False)
    with pytest.raises(CredentialsError, match=expected):
        await load(**spec).get()


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        (SECRET, "did not print an ExecCredential"),
        ({"token": [SECRET]}, "did not print an ExecCredential"),
        ({"token": SECRET, "api_version": f"{V1}beta1"}, "upgrade the plugin"),
        ({"clientKeyData": SECRET}, "neither a token nor"),
        pytest.param(SECRET * 100_000, "1 MiB", id="flood"),
    ],
)
async def test_bad_output_is_explained_but_not_shown(plugin, load, output, expected):
    if isinstance(output, str):
        plugin.does(f"print({output!r})")
    else:
        plugin.gives(**output)
    with pytest.raises(CredentialsError, match=expected) as caught:
        await load().get()
    assert SECRET not in str(caught.value)


def test_it_works_on_uvloop(plugin, load, capfd):
    plugin.does("sys.exit('please log in')")
    with pytest.raises(CredentialsError, match="exit status 1"):
        uvloop.run(load().get())
    assert capfd.readouterr().err == "please log in\n"
    plugin.gives(token="one")
    assert uvloop.run(load().get()).authorization == "Bearer one"
