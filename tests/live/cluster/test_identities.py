"""Who the API server takes us for, next to who it takes kubectl for."""

import asyncio
import base64
import json
import subprocess
from contextlib import suppress

import pytest

from eventrules.cluster.auth.credentials import load_credentials
from eventrules.cluster.client import connect
from eventrules.cluster.errors import ApiError, CredentialsError, Unreachable
from tests.cluster.kubeconfigs import Plugin, write_kubeconfig
from tests.support.proxy import Respond
from tests.support.versions import needs_self_subject_review

pytestmark = needs_self_subject_review

REVIEWS = "/apis/authentication.k8s.io/v1/selfsubjectreviews"


async def user_of(client):
    return (await client.request("POST", REVIEWS, body={})).json()["status"]["userInfo"]


async def whoami(path, context=None):
    async with connect(load_credentials(path, context)) as client:
        return await user_of(client)


@pytest.fixture
def config(control_plane, tmp_path):
    def config(user=None, file="config", name="test", **cluster):
        trust = {"server": control_plane.server, "certificate-authority": control_plane.ca_file}
        user = user or {"token": control_plane.token}
        cluster = trust | {key.replace("_", "-"): value for key, value in cluster.items()}
        return write_kubeconfig(tmp_path / file, name=name, cluster=cluster, user=user)

    return config


@pytest.fixture
def agreed_name(control_plane, tmp_path, monkeypatch):
    """The user's name under this KUBECONFIG, once kubectl has been found to agree in full."""

    async def agreed_name(*paths, context=""):
        monkeypatch.setenv("KUBECONFIG", ":".join(map(str, paths)))
        command = [control_plane.kubectl, "auth", "whoami", "-ojson", f"--context={context}"]
        done = await asyncio.to_thread(
            subprocess.run, command, input="", capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        ours = await whoami(None, context)
        assert ours == json.loads(done.stdout)["status"]["userInfo"]
        return ours["username"]

    return agreed_name


async def test_the_first_file_of_a_list_wins(cluster, config, agreed_name, tmp_path):
    other = cluster.user([])
    (tmp_path / "empty").touch()
    files = [
        tmp_path / "missing",
        tmp_path / "empty",
        config(file="a", name="a"),
        "",
        config({"token": other.token, "as": "nobody"}, file="shadowed", name="a"),
        config({"token": other.token}, file="b", name="b"),
    ]
    assert await agreed_name(*files) == "admin"
    assert await agreed_name(*files, context="b") == other.name


async def test_paths_are_relative_to_their_own_file(control_plane, config, agreed_name, tmp_path):
    first = config(name="first")
    second = config({"tokenFile": "token"}, file="sub/config", certificate_authority="../ca")
    (tmp_path / "sub/token").write_text(control_plane.token + "\n")
    (tmp_path / "ca").write_bytes(control_plane.ca_file.read_bytes())
    before = second.read_bytes()
    assert await agreed_name(first, second, context="test") == "admin"
    assert second.read_bytes() == before


async def test_a_token_file_beats_a_token_which_beats_a_plugin(
    cluster, control_plane, config, agreed_name, tmp_path
):
    other, plugin = cluster.user([]), Plugin(tmp_path)
    path = config({"token": control_plane.token, "tokenFile": "token", "exec": plugin.spec})
    assert await agreed_name(path) == "admin"
    (tmp_path / "token").write_text(other.token)
    assert await agreed_name(path) == other.name
    assert plugin.runs == []


async def test_client_certificates_as_files_or_data(control_plane, config, agreed_name):
    pair = control_plane.authority.issue_for_client("carol", "devs")
    files = {"client-certificate": pair.certificate, "client-key": pair.key}
    data = {f"{key}-data": base64.b64encode(f.read_bytes()).decode() for key, f in files.items()}
    assert await agreed_name(config(files)) == "carol"
    assert await agreed_name(config(data)) == "carol"


async def test_a_key_of_another_certificate_is_explained(control_plane, config):
    one, two = (control_plane.authority.issue_for_client(name, "devs") for name in ("one", "two"))
    with pytest.raises(CredentialsError, match="must belong to the certificate"):
        await whoami(config({"client-certificate": one.certificate, "client-key": two.key}))


async def test_impersonation(control_plane, config, agreed_name):
    user = {
        "token": control_plane.token,
        "as": "zoë",
        "as-uid": "42",
        "as-groups": ["devs", "on call"],
        "as-user-extra": {"example.com/scopes": ["read", "write"]},
    }
    assert await agreed_name(config(user)) == "zoë"


async def test_a_plugin_is_given_what_kubectl_gives(control_plane, config, agreed_name, tmp_path):
    plugin = Plugin(tmp_path)
    plugin.gives(token=control_plane.token)
    spec = {"args": ["a b"], "env": [{"name": "REGION", "value": "x"}], "provideClusterInfo": True}
    extension = {"name": "client.authentication.k8s.io/exec", "extension": {"audience": "a"}}
    path = config({"exec": plugin.spec | spec}, extensions=[extension], tls_server_name="localhost")
    assert await agreed_name(path) == "admin"
    assert plugin.runs[0] == plugin.runs[-1]
    assert plugin.runs[-1]["info"]["spec"]["cluster"]["config"] == {"audience": "a"}


async def test_a_token_that_lapses_under_20_calls_costs_one_plugin_run(
    control_plane, proxy, config, tmp_path
):
    plugin = Plugin(tmp_path)
    plugin.gives(token="lapsed")
    credentials = load_credentials(config({"exec": plugin.spec}, server=proxy.server), None)
    await credentials.identity.get()
    plugin.gives(token=control_plane.token)
    async with connect(credentials) as client:
        users = await asyncio.gather(*(user_of(client) for _ in range(20)))
    assert [user["username"] for user in users] == ["admin"] * 20
    assert sorted(each.status for each in proxy.requests) == [201] * 20 + [401] * 20
    assert len(plugin.runs) == 2


async def test_a_renewed_certificate_is_presented(control_plane, config, tmp_path):
    plugin = Plugin(tmp_path)
    async with connect(load_credentials(config({"exec": plugin.spec}), None)) as client:
        for name in ("before", "after"):
            pair = control_plane.authority.issue_for_client(name, "devs")
            plugin.gives(
                clientCertificateData=pair.certificate.read_text(),
                clientKeyData=pair.key.read_text(),
                expirationTimestamp="2001-01-01T00:00:00Z",
            )
            assert (await user_of(client))["username"] == name


async def test_a_pods_rotated_token_is_picked_up(cluster, control_plane, tmp_path, monkeypatch):
    user = cluster.user([])
    (tmp_path / "ca.crt").write_bytes(control_plane.ca_file.read_bytes())
    (tmp_path / "token").write_text("lapsed")
    monkeypatch.setenv("EVENTRULES_SERVICE_ACCOUNT_DIR", str(tmp_path))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", control_plane.server.rpartition(":")[2])
    async with connect(load_credentials(None, None)) as client:
        (tmp_path / "token").write_text(user.token)
        assert (await user_of(client))["username"] == user.name


async def test_a_rejected_token_is_sent_once(proxy, config):
    with pytest.raises(ApiError, match=r"rejected the token.*log in again"):
        await whoami(config({"token": "wrong"}, server=proxy.server))
    assert len(proxy.requests) == 1


async def test_netrc_is_ignored(config, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login someone password else\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    assert (await whoami(config()))["username"] == "admin"


@pytest.mark.parametrize("cluster", [{"certificate_authority": None}, {"tls_server_name": "other"}])
async def test_an_untrusted_server_is_sent_nothing(proxy, config, cluster):
    with pytest.raises(Unreachable, match="certificate is not trusted") as caught:
        await whoami(config(server=proxy.server, **cluster))
    assert not caught.value.may_have_landed
    assert proxy.requests == []


async def test_verification_can_be_turned_off(config, agreed_name):
    path = config(certificate_authority=None, insecure_skip_tls_verify=True)
    assert await agreed_name(path) == "admin"


async def test_a_servers_path_prefix_is_kept(proxy, config):
    proxy.inject(Respond(404))
    with pytest.raises(ApiError):
        await whoami(config(server=f"{proxy.server}/k8s/clusters/c-1/"))
    assert proxy.requests[0].path == f"/k8s/clusters/c-1{REVIEWS}"


@pytest.fixture
async def tunnel(control_plane):
    """The address of an HTTP proxy that wants a password, and leads only to the API server."""
    handlers = []

    async def pipe(reader, writer):
        with suppress(ConnectionError):
            while data := await reader.read(65536):
                writer.write(data)
        writer.close()

    async def serve(reader, writer):
        handlers.append(asyncio.current_task())
        if base64.b64encode(b"me:let/me@in%") not in await reader.readuntil(b"\r\n\r\n"):
            writer.write(b"HTTP/1.1 407 Proxy Authentication Required\r\n\r\n")
            return writer.close()
        port = control_plane.server.rpartition(":")[2]
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        return await asyncio.gather(pipe(reader, far_writer), pipe(far_reader, writer))

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        yield f"127.0.0.1:{server.sockets[0].getsockname()[1]}"
        await asyncio.gather(*handlers)


async def test_proxy_url_is_used_and_its_password_never_shown(config, agreed_name, tunnel):
    assert await agreed_name(config(proxy_url=f"http://me:let%2Fme%40in%25@{tunnel}")) == "admin"
    with pytest.raises(Unreachable, match=f"the proxy http://{tunnel} answered 407") as caught:
        await whoami(config(proxy_url=f"http://me:hunter2@{tunnel}"))
    assert "hunter2" not in str(caught.value)
