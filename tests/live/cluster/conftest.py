import pytest

from eventrules.cluster.auth.credentials import load_credentials
from eventrules.cluster.client import connect


@pytest.fixture
async def client(proxy):
    """An administrator's client, through the proxy."""
    async with connect(load_credentials(proxy.kubeconfig, None)) as client:
        yield client
