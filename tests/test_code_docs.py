"""The pages about the code name files and classes that exist."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PACKAGE = ROOT / "eventrules"
README = "eventrules/engine/README.md"


@pytest.mark.parametrize("page", ["CONTRIBUTING.md", README])
def test_each_path_exists(page):
    paths = re.findall(r"`((?:\w+/)+(?:\w+\.py)?)`", (ROOT / page).read_text())
    found = [each for each in paths if (ROOT / each).exists() or (PACKAGE / each).exists()]
    assert paths == found != []


def test_each_name_in_the_readme_of_the_engine_is_defined():
    source = "".join(file.read_text() for file in PACKAGE.rglob("*.py"))
    defined = set(re.findall(r"(?:class|def) (\w+)", source))
    spans = re.findall(r"`([A-Z][a-z][\w.]*|\w*_[\w.]+)`", (ROOT / README).read_text())
    assert {name for span in spans for name in span.split(".")} - defined == set()
    assert "Reconciler.run" in spans
