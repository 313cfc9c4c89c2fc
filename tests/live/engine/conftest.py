import pytest

from tests.support.engine_rules import Maps


@pytest.fixture
def maps(cluster, namespace):
    return Maps(cluster, namespace)
