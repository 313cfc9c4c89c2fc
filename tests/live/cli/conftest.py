import pytest

from eventrules.cli.remote import lease
from tests.support.offline import run_offline
from tests.support.saved_leases import WrittenLease


@pytest.fixture
def written(cluster, namespace):
    with WrittenLease(cluster, namespace) as written:
        yield written


@pytest.fixture
def operate(tmp_path, proxy, namespace, monkeypatch):
    """Runs a command on the Lease in the test's namespace."""
    monkeypatch.setenv("COLUMNS", "80")

    def operate(command, files=None, user=None):
        kubeconfig = proxy.kubeconfig_for(user) if user else proxy.kubeconfig
        return run_offline(tmp_path, f"{command} -n {namespace} --kubeconfig {kubeconfig}", files)

    return operate


@pytest.fixture
def impatient(monkeypatch):
    """For a Lease that will never be renewed."""
    monkeypatch.setattr(lease, "RENEWAL_SECONDS", 0.5)
