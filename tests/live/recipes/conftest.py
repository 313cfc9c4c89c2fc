import pytest

from tests.support.admission import Policies, printed_policies
from tests.support.recipes import RULES


@pytest.fixture
def admit(cluster):
    """`admit(name)` puts the recipe's policies in force."""
    with Policies(cluster) as policies:
        yield lambda name: policies.install(printed_policies(RULES / f"{name}.yaml"))
