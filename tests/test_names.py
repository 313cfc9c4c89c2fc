"""A type's name says what it is, so no two have the same."""

import ast
import re
from collections import defaultdict
from pathlib import Path

PACKAGE = Path(__file__).parent.parent / "eventrules"
CAMEL_CASE = re.compile(r"_?[A-Z]\w*[a-z]\w*")


def type_names(module):
    """The names of a module's classes, aliases and NewTypes, with no leading underscore."""
    names = [node.name for node in ast.walk(module) if isinstance(node, ast.ClassDef)]
    for node in module.body:
        match node:
            case ast.Assign(value=ast.Call(func=ast.Name("TypeVar" | "ParamSpec"))):
                pass
            case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
                if CAMEL_CASE.fullmatch(name):
                    names.append(name)
    return [name.lstrip("_") for name in names]


def test_no_two_types_share_a_name():
    files = defaultdict(list)
    for file in PACKAGE.rglob("*.py"):
        for name in type_names(ast.parse(file.read_bytes())):
            files[name].append(file.relative_to(PACKAGE).as_posix())
    assert {"Controller", "KeyPath", "Reflector"} <= files.keys()
    assert {name: places for name, places in files.items() if len(places) > 1} == {}
