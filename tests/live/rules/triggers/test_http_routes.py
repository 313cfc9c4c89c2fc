"""How the `http` trigger reaches its endpoint: whom it trusts, and which proxy it takes."""

import asyncio
import base64
import hashlib

import pytest
from cryptography import x509

from eventrules.sandbox.certificates import Authority
from tests.support.cluster import config_map
from tests.support.endpoint import Endpoint
from tests.support.forward_proxy import ForwardProxy, set_proxy_variables

RULE = """
name: hook
watch: {resource: configmaps, namespaces: [$NS]}
retry: {attempts: 1}
triggers:
  - http: {url: {fromEnv: HOOK}, timeout: 60s}
"""


@pytest.fixture
def call(engines, cluster, namespace, monkeypatch):
    """Fires the rule once, and gives its action."""
    set_proxy_variables(monkeypatch)
    cluster.create(config_map("a", namespace))

    async def call(url, **env):
        run = await asyncio.to_thread(engines.once, RULE, env={"HOOK": url, **env})
        return run.actions(trigger="http")[0]

    return call


async def test_ssl_cert_file_can_hold_an_intermediate(call, tmp_path):
    root = Authority(tmp_path, "root")
    issuer, other = Authority(tmp_path, "issuer", root), Authority(tmp_path, "other", root)
    with Endpoint(certificate=issuer.issue_for_server()) as endpoint:
        refused = await call(endpoint.url, SSL_CERT_FILE=str(other.certificate))
        assert "certificate is not trusted" in refused["message"]
        trusted = await call(endpoint.url, SSL_CERT_FILE=str(issuer.certificate))
    assert (trusted["outcome"], len(endpoint.requests)) == ("done", 1)


def rehash(certificate):
    """As `openssl rehash` does, for a short subject that is already in lower case."""
    subject = x509.load_pem_x509_certificate(certificate.read_bytes()).subject.public_bytes()
    number = int.from_bytes(hashlib.sha1(subject[2:]).digest()[:4], "little")
    certificate.with_name(f"{number:08x}.0").symlink_to(certificate)


async def test_ssl_cert_file_adds_to_the_folder_of_public_authorities(call, tmp_path):
    (folder := tmp_path / "certs").mkdir()
    public, private = Authority(folder, "public"), Authority(tmp_path, "private")
    trust = {"SSL_CERT_FILE": str(private.certificate), "SSL_CERT_DIR": str(folder)}
    with Endpoint(certificate=public.issue_for_server()) as endpoint:
        assert "certificate is not trusted" in (await call(endpoint.url, **trust))["message"]
        rehash(public.certificate)
        assert (await call(endpoint.url, **trust))["outcome"] == "done"


async def test_a_proxy_needs_no_scheme(call):
    async with ForwardProxy() as proxy:
        action = await call("http://hooks.invalid/a", HTTP_PROXY=f"me:letmein@{proxy.address}")
    assert action["outcome"] == "done"
    [request] = proxy.requests
    assert request.startswith("POST http://hooks.invalid/a ")
    assert f"Proxy-Authorization: Basic {base64.b64encode(b'me:letmein').decode()}" in request


async def test_an_address_in_a_no_proxy_range_is_called_directly(call):
    """Loopback is exempt anyway, so tests/engine/writes/test_http.py holds the other ranges."""
    async with ForwardProxy() as proxy:
        with Endpoint("127.0.0.2") as endpoint:
            await call(endpoint.url, HTTP_PROXY=f"http://{proxy.address}", NO_PROXY="127.0.0.0/8")
    assert (len(endpoint.requests), proxy.requests) == (1, [])


async def test_an_untrusted_proxy_is_told_from_an_untrusted_endpoint(call, tmp_path):
    issuer = Authority(tmp_path, "issuer", Authority(tmp_path, "root"))
    with Endpoint(certificate=Authority(tmp_path, "other").issue_for_server()) as endpoint:
        certificate = issuer.issue_for_server()
        async with ForwardProxy(tunnel_port=endpoint.port, certificate=certificate) as proxy:
            hook, url = "https://hooks.invalid", f"https://{proxy.address}"
            first = await call(hook, HTTPS_PROXY=url)
            second = await call(hook, HTTPS_PROXY=url, SSL_CERT_FILE=str(issuer.certificate))
    assert first["message"].startswith(f"cannot connect to the proxy {url}: its certificate is not")
    assert second["message"].startswith("cannot connect to the endpoint: its certificate is not")
