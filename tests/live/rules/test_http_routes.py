"""How the `http` trigger reaches its endpoint: whom it trusts, and which proxy it takes."""

import asyncio

import pytest

from eventrules.sandbox.certificates import Authority
from tests.support.cluster import config_map
from tests.support.endpoint import Endpoint
from tests.support.forward_proxy import set_proxy_variables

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
