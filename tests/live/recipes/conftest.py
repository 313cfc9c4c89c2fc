import pytest
import yaml

from tests.support.admission import printed_policies


@pytest.fixture
def admit(policies, tmp_path):
    """`admit(name, **params)` puts the recipe's policies in force."""

    def install(name, **params):
        use = tmp_path / "use.yaml"
        use.write_text(yaml.safe_dump({"use": name, "params": params}))
        policies.install(printed_policies(use))

    return install
