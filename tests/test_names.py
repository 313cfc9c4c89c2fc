"""A class's name says what it is, so no two have the same."""

import ast
from collections import Counter
from pathlib import Path

PACKAGE = Path(__file__).parent.parent / "eventrules"


def test_no_two_classes_share_a_name():
    nodes = (
        node for file in PACKAGE.rglob("*.py") for node in ast.walk(ast.parse(file.read_bytes()))
    )
    names = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert names["Controller"] == 1
    assert [name for name, classes in names.items() if classes > 1] == []
