import ssl
import subprocess
import sys

import pytest
from yarl import URL

from eventrules.cluster.auth.endpoint import Endpoint
from eventrules.cluster.auth.identity import Identity
from eventrules.cluster.errors import CredentialsError
from eventrules.cluster.http.pool import Pool
from eventrules.sandbox.certificates import Authority

SERVER = URL("https://127.0.0.1:1")  # Nothing is sent.


@pytest.mark.parametrize("own_authority", [True, False])
async def test_the_authorities_are_loaded_once(tmp_path, monkeypatch, own_authority):
    authority = Authority(tmp_path, "root").certificate
    monkeypatch.setenv("SSL_CERT_FILE", str(authority))
    contexts, create = [], ssl.create_default_context

    def record(**options):
        contexts.append(create(**options))
        return contexts[-1]

    monkeypatch.setattr(ssl, "create_default_context", record)
    endpoint = Endpoint(SERVER, authority.read_bytes() if own_authority else b"")
    await Pool(endpoint, Identity()).close()
    assert sorted(context.cert_store_stats()["x509"] for context in contexts) == [0, 1]


async def test_an_authority_that_is_no_pem_is_explained():
    with pytest.raises(CredentialsError, match="must be PEM"):
        Pool(Endpoint(SERVER, b"text"), Identity())


@pytest.mark.parametrize("command", ["--help", "run --help"])
def test_the_help_does_not_load_the_library(command):
    python = [sys.executable, "-X", "importtime", "-m", "eventrules", *command.split()]
    imports = subprocess.run(python, capture_output=True, text=True, check=True).stderr
    assert "eventrules.cli.commands.run" in imports
    assert "kubernetes_asyncio" not in imports
