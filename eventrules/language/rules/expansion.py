"""Turns the documents of a rule file into plain rules: parameters filled in, and uses replaced."""

from collections import ChainMap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from eventrules.language.errors import LanguageError
from eventrules.language.expressions.folding import PARAMS
from eventrules.language.files import is_regular_file
from eventrules.language.problems import MAX_PROBLEMS, InvalidInput, Position, Problem
from eventrules.language.rules.filling import Filled, fill
from eventrules.language.rules.params import Params, read_defaults, values_in, with_values
from eventrules.language.rules.recipes import find_recipe, recipe_files
from eventrules.language.rules.rule import Use
from eventrules.language.rules.schema import USE_SCHEMA
from eventrules.language.schema.nodes import Node
from eventrules.language.schema.validation import conform
from eventrules.language.trees import KeyPath
from eventrules.language.yaml.reader import MAX_FILE_BYTES, Document, read_file

_OTHER_KEYS = {"use", "name", "watch", "triggers", "kind"}  # Of rules, uses and manifests.

Parser = Callable[[bytes, str], tuple[list[Document], list[Problem]]]


class PlainDocument(NamedTuple):
    document: Document  # Perhaps no rule at all.
    left_out: tuple[KeyPath, ...] = ()
    use: Use | None = None
    has_params: bool = False  # Whether its file declares any.
    is_filled: bool = True  # False if a problem has left parameters or values out of it.


class Expansion:
    """Of one file. It goes on past problems, so that what it has can still turn on a dry run."""

    def __init__(self, data: bytes, name: str, parse: Parser, given: Params | None = None) -> None:
        self.problems: list[Problem] = []
        self.documents: list[PlainDocument] = []
        self.used: dict[Path, Position] = {}  # Each with its first `use`, even if it is missing.
        self._file = Path(name)
        self._parse = parse
        self._size = 0
        for plain in self._filled(self._read(data, name), given or {}, None):
            if not _is_use(plain.document.value):
                self.documents.append(plain)
            elif plain.is_filled and plain.document.sound:
                self.documents += self._use(plain.document)
            elif plain.document.sound:  # Its problems would only follow from the earlier one.
                earlier = len(self.problems)
                self.documents += (e._replace(is_filled=False) for e in self._use(plain.document))
                del self.problems[earlier:]
            if self._size > MAX_FILE_BYTES:
                cause = "its parameters and uses add more than the limit of 1 MiB to this file"
                self.problems.append(Problem(Position(name), cause, "split it into smaller files"))
                self.documents.clear()
                break
            if len(self.problems) > MAX_PROBLEMS:
                break

    def _read(self, data: bytes, name: str) -> list[Document]:
        documents, problems = self._parse(data, name)
        self.problems += problems
        for document in documents[1:]:
            if _declares_params(document.value):
                cause = "a document of `params` alone must be the first in its file"
                fix = "move it to the top; if it belongs to a `use`, remove the --- between them"
                self.problems.append(document.problem((PARAMS,), cause, fix))
        return documents[:1] + [each for each in documents[1:] if not _declares_params(each.value)]

    def _filled(
        self, documents: Sequence[Document], given: Params, use: Document | None
    ) -> Iterator[PlainDocument]:
        head = documents[0] if documents and _declares_params(documents[0].value) else None
        defaults, problems = read_defaults(head) if head else ({}, [])
        params, unfit = with_values(defaults, given)
        problems += [*unfit, *_missing(defaults, given, use)]
        self.problems += problems
        has_values = not problems and (head is None or head.sound)
        for document in documents[1:] if head else documents:
            if head and isinstance(document.value, dict) and self._size <= MAX_FILE_BYTES:
                filled = fill(document, params)
            else:
                filled = Filled(document, (), [], 0)
            self._size += filled.size
            faults = [*filled.problems, *(_hidden_params(document) if head else ())]
            self.problems += faults if has_values else []
            is_filled = has_values and not faults
            yield PlainDocument(filled.document, filled.left_out, None, bool(head), is_filled)

    def _use(self, use: Document) -> Iterator[PlainDocument]:
        tree, faults = conform(use.value, USE_SCHEMA)
        node = Node(tree, (), faults)
        file = node["use"].parse(lambda name: self._find(name, use.position("use")))
        self.problems += use.problems(faults)
        if file is None or (node["suffix"].given and not node["suffix"].usable):
            return
        documents = self._read_used(file, use)
        given = values_in(use, (PARAMS,), node[PARAMS].get({}) or {})
        for index, plain in enumerate(self._filled(documents, given, use)):
            yield plain._replace(
                document=_as_used(plain.document, use),
                use=Use(file.resolve(), index, use.position("use")),
                is_filled=plain.is_filled and not faults,
            )

    def _find(self, name: str, position: Position) -> Path:
        is_path = "/" in name or name.lower().endswith((".yaml", ".yml"))
        beside = self._file.parent / f"{name}.yaml"
        if not is_path and is_regular_file(beside) and name not in recipe_files():
            raise LanguageError(f"there is no recipe `{name}`", f"for the file, write {name}.yaml")
        file = self._file.parent / name if is_path else find_recipe(name)
        self.used.setdefault(file, position)
        if not is_regular_file(file):
            fix = "give a path from the folder of this file, or a recipe's name"
            if file.stem in recipe_files():
                fix = f"for the recipe, write `use: {file.stem}`"
            raise LanguageError(f"there is no file {file}", fix)
        if is_regular_file(self._file) and file.samefile(self._file):
            raise LanguageError("this file uses itself", "name a recipe, or another file")
        return file

    def _read_used(self, file: Path, use: Document) -> list[Document]:
        """Nothing, unless it has rules and no `use` of its own."""
        earlier = len(self.problems)
        try:
            data = read_file(file)
        except InvalidInput as error:
            self.problems += error.problems
            return []
        self._size += len(data)
        documents = self._read(data, str(file))
        if nested := [each for each in documents if _is_use(each.value)]:
            cause = f"a used file cannot `use` another, as it does at {nested[0].position('use')}"
            self.problems.append(use.problem(("use",), cause, "move that `use` to this file"))
            return []
        if len(self.problems) == earlier and all(_declares_params(e.value) for e in documents):
            cause = f"there are no rules in {file}"
            self.problems.append(use.problem(("use",), cause, "add one there"))
        return documents


def _declares_params(value: Any) -> bool:
    return isinstance(value, dict) and PARAMS in value and not value.keys() & _OTHER_KEYS


def _is_use(value: Any) -> bool:
    return isinstance(value, dict) and "use" in value and not value.keys() & {"watch", "triggers"}


def _missing(defaults: Params, given: Params, use: Document | None) -> Iterator[Problem]:
    for name, default in defaults.items():
        if default.value is None and name not in given:
            cause = f"the parameter `{name}` has no default, and is not given"
            if use:
                yield use.problem((PARAMS,), cause, f"add `{name}` under `params`")
            else:
                yield default.problem(cause, "give it a default, or `use` this file from another")


def _hidden_params(document: Document) -> Iterator[Problem]:
    match document.value:
        case {"context": {"params": _}}:
            cause = f"the context name `{PARAMS}` would hide the file's parameters"
            yield document.problem(("context", PARAMS), cause, "choose another name")


def _as_used(document: Document, use: Document) -> Document:
    """With the suffix. A fault in the name is the use's, since the used file may be a recipe."""
    value, key = document.value, "suffix" if "suffix" in use.value else "use"
    if not isinstance(value, dict) or not isinstance(value.get("name"), str):
        return document
    name = f"{value['name']}-{use.value['suffix']}" if key == "suffix" else value["name"]
    position = replace(use.position(key), used_at=document.position("name"))
    shared: Any = document.positions  # A ChainMap writes only to its first map.
    # It is an error there, but whoever writes it wants the rules stopped.
    dry_run = {"dryRun": True} if use.value.get("dryRun") is True else {}
    return replace(
        document,
        value=value | {"name": name} | dry_run,
        positions=ChainMap({("name",): position}, shared),
    )
