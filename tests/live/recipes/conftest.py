import pytest

from tests.support.admission import printed_policies
from tests.support.recipes import RULES


@pytest.fixture
def admit(policies):
    """`admit(name)` puts the recipe's policies in force."""
    return lambda name: policies.install(printed_policies(RULES / f"{name}.yaml"))
