import re

import pytest

from tests.support.engine import Process
from tests.support.recipes import NAMES, ROOT, RULES

PAGE = (ROOT / "docs/recipes.md").read_text()


@pytest.mark.parametrize("command", [["check", "--strict"], ["test"]], ids=["check", "test"])
def test_the_folder_passes(command):
    process = Process(*command, RULES).wait()
    assert process.status == 0, process.stdout + process.stderr


@pytest.mark.parametrize("name", NAMES)
def test_a_recipe_is_described_and_tested(name):
    header, _, rules = (RULES / f"{name}.yaml").read_text().partition(f"\nname: {name}\n")
    assert rules
    assert "# Cannot: " in header
    assert (RULES / f"{name}.test.yaml").exists()
    assert (ROOT / f"tests/live/recipes/test_{name.replace('-', '_')}.py").exists()

    (row,) = (line for line in PAGE.splitlines() if f"(../eventrules/recipes/{name}.yaml)" in line)
    for key in re.findall(r"eventrules\.io/[\w-]+", row):
        assert key in header
        assert key in re.sub("#.*", "", header + rules)  # It may be the default of a parameter.
