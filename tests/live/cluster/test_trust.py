"""Which certificates we trust, next to which kubectl trusts."""

import asyncio
import subprocess
from types import SimpleNamespace

import pytest

from eventrules.cluster.auth.credentials import load_credentials
from eventrules.cluster.client import connect
from eventrules.cluster.errors import Unreachable
from eventrules.sandbox import ControlPlane
from eventrules.sandbox.certificates import Authority
from tests.cluster.kubeconfigs import write_kubeconfig
from tests.support.forward_proxy import ForwardProxy
from tests.support.versions import needs_self_subject_review

pytestmark = needs_self_subject_review

REVIEWS = "/apis/authentication.k8s.io/v1/selfsubjectreviews"


@pytest.fixture(scope="module")
def issued(tmp_path_factory):
    folder = tmp_path_factory.mktemp("certificates")
    root = Authority(folder, "root")
    intermediate = Authority(folder, "intermediate", root)
    serving = intermediate.issue_for_server()
    chain = folder / "chain.crt"
    chain.write_bytes(serving.certificate.read_bytes() + intermediate.certificate.read_bytes())
    return SimpleNamespace(
        serving=serving._replace(certificate=chain),
        root=root.certificate,
        intermediate=intermediate.certificate,
        leaf=serving.certificate,
        unrelated=Authority(folder, "unrelated").certificate,
        other_intermediate=Authority(folder, "other", root).certificate,
        other_leaf=intermediate.issue_for_server().certificate,
    )


@pytest.fixture(scope="module")
def control_plane(issued):
    """As `localhost`, its API server presents the intermediate's chain."""
    flags = {"tls-sni-cert-key": f"{issued.serving.certificate},{issued.serving.key}:localhost"}
    with ControlPlane(api_server_flags=flags) as control_plane:
        yield control_plane


@pytest.fixture
def port(control_plane):
    return control_plane.server.rpartition(":")[2]


@pytest.fixture
def trusting(control_plane, port, tmp_path):
    def trusting(authority, proxy_url=None):
        cluster = {
            "server": f"https://localhost:{port}",
            "certificate-authority": authority,
            "proxy-url": proxy_url,
        }
        user = {"token": control_plane.token}
        return write_kubeconfig(tmp_path / "config", cluster=cluster, user=user)

    return trusting


async def our_name(path):
    async with connect(load_credentials(path, None)) as client:
        reply = await client.request("POST", REVIEWS, body={})
    return reply.json()["status"]["userInfo"]["username"]


async def kubectl_says(control_plane, path):
    command = [control_plane.kubectl, "--kubeconfig", path, "auth", "whoami"]
    command.append("-ojsonpath={.status.userInfo.username}")
    done = await asyncio.to_thread(subprocess.run, command, capture_output=True, text=True)
    return done.stdout if done.returncode == 0 else done.stderr


@pytest.mark.parametrize("authority", ["root", "intermediate", "leaf"])
async def test_any_certificate_of_the_servers_chain_can_be_the_authority(
    control_plane, issued, trusting, authority
):
    path = trusting(getattr(issued, authority))
    assert await kubectl_says(control_plane, path) == "admin"
    assert await our_name(path) == "admin"


@pytest.mark.parametrize("authority", ["unrelated", "other_intermediate", "other_leaf"])
async def test_an_authority_outside_the_servers_chain_is_refused(
    control_plane, issued, trusting, authority
):
    path = trusting(getattr(issued, authority))
    assert "unknown authority" in await kubectl_says(control_plane, path)
    with pytest.raises(Unreachable, match="its certificate is not trusted"):
        await our_name(path)


async def test_the_kubeconfigs_authority_replaces_the_systems(issued, trusting, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(issued.intermediate))
    assert await our_name(trusting(None)) == "admin"
    with pytest.raises(Unreachable, match="its certificate is not trusted"):
        await our_name(trusting(issued.unrelated))


async def test_a_pods_authority_can_be_an_intermediate(
    control_plane, issued, port, tmp_path, monkeypatch
):
    (tmp_path / "ca.crt").write_bytes(issued.intermediate.read_bytes())
    (tmp_path / "token").write_text(control_plane.token)
    monkeypatch.setenv("EVENTRULES_SERVICE_ACCOUNT_DIR", str(tmp_path))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "localhost")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", port)
    assert await our_name(None) == "admin"


async def test_an_https_proxys_authority_can_be_an_intermediate(
    control_plane, issued, trusting, port
):
    async with ForwardProxy(tunnel_port=port, certificate=issued.serving) as proxy:
        path = trusting(issued.intermediate, f"https://{proxy.address}")
        assert await kubectl_says(control_plane, path) == "admin"
        proxy.requests.clear()
        assert await our_name(path) == "admin"
    assert len(proxy.requests) == 1


async def test_an_untrusted_proxy_is_blamed_and_not_the_server(control_plane, issued, trusting):
    async with ForwardProxy(certificate=issued.serving) as proxy:
        url = f"https://{proxy.address}"
        with pytest.raises(Unreachable, match=f"connect to the proxy {url}: its certificate is"):
            await our_name(trusting(control_plane.ca_file, url))
