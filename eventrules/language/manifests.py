"""Reads Kubernetes objects as kubectl, helm and kustomize print them."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import msgspec

from eventrules.language.json_events import json_values, looks_like_json
from eventrules.language.problems import MAX_PROBLEMS, InvalidInput, Position, Problem
from eventrules.language.source_text import SourceText, show_key
from eventrules.language.trees import Fault, KeyPath
from eventrules.language.yaml_builder import MAX_DEPTH
from eventrules.language.yaml_hints import hint_for_plain
from eventrules.language.yaml_reader import build_documents

_NOT_A_MANIFEST = "give what `kubectl get -o yaml`, `helm template` or `kustomize build` prints"


def read_manifests(data: bytes, name: str) -> list[dict[str, Any]]:
    """The objects in order, with Lists unpacked. No problem quotes the file."""
    source = SourceText(data, name, excerpts=False)
    objects = _sound_json_objects(source.text)
    if objects is not None:
        return objects
    documents, problems = build_documents(source, dump=True)
    if not documents and not problems:
        fix = "check that the command which wrote it succeeded"
        problems.append(Problem(Position(name), "there is nothing in it", fix))
    objects = []
    if not problems:
        for document in documents:
            for path, body in _unpack(document.value, ()):
                objects.append(body)
                for fault in islice(object_faults(body), MAX_PROBLEMS - len(problems)):
                    problems.append(document.problem(path + fault.path, fault.cause, fault.fix))
    if problems:
        raise InvalidInput(problems)
    return objects


def _sound_json_objects(text: str) -> list[dict[str, Any]] | None:
    """The fast way for JSON. It knows no lines, so it leaves any fault to the slow way."""
    if not looks_like_json(text):
        return None
    try:
        values = [msgspec.json.decode(text)]
    except (msgspec.DecodeError, RecursionError):
        try:
            # Passing through msgspec turns away half surrogate pairs, which nothing can print.
            values = msgspec.json.decode(msgspec.json.encode(json_values(text)))
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            return None
    if values is None or any(map(_too_deep, values)):
        return None
    objects = [body for value in values for _, body in _unpack(value, ())]
    return None if any(any(object_faults(body)) for body in objects) else objects


def _too_deep(value: Any) -> bool:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(MAX_DEPTH):
        if not level:
            return False
        level = [
            part
            for whole in level
            for part in (whole.values() if type(whole) is dict else whole)
            if type(part) is dict or type(part) is list
        ]
    return bool(level)


def _unpack(value: Any, path: KeyPath) -> Iterator[tuple[KeyPath, Any]]:
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from _unpack(item, (*path, index))
    elif _is_list(value):
        kind = value["kind"].removesuffix("List")
        implied = {"apiVersion": value.get("apiVersion"), "kind": kind}
        for index, item in enumerate(value["items"] or ()):
            typed = implied | item if kind and isinstance(item, dict) else item
            yield from _unpack(typed, (*path, "items", index))
    else:
        yield path, value


def _is_list(value: Any) -> bool:
    if not isinstance(value, dict) or not isinstance(value.get("items", 0), list | None):
        return False
    kind, metadata = value.get("kind"), value.get("metadata")
    # A custom resource may be called AllowList and have items, but then it has a name.
    named = isinstance(metadata, dict) and metadata.get("name")
    return kind == "List" or (isinstance(kind, str) and kind.endswith("List") and not named)


def object_faults(body: Any) -> Iterator[Fault]:
    if not isinstance(body, dict) or not body.keys() & {"apiVersion", "kind", "metadata"}:
        yield Fault((), "this is not a Kubernetes object", _NOT_A_MANIFEST)
        return
    yield from _text_faults(("apiVersion",), body.get("apiVersion"))
    yield from _text_faults(("kind",), body.get("kind"))
    metadata = body.get("metadata")
    if not isinstance(metadata, dict):
        yield Fault(("metadata",), "the object has no `metadata` map", "add `metadata.name`")
        return
    generated = metadata.get("name") in (None, "") and "generateName" in metadata
    key = "generateName" if generated else "name"
    yield from _text_faults(("metadata", key), metadata.get(key))
    if metadata.get("namespace") not in (None, ""):
        yield from _text_faults(("metadata", "namespace"), metadata["namespace"])
    yield from _label_faults(metadata.get("labels"))


def _label_faults(labels: Any) -> Iterator[Fault]:
    path = ("metadata", "labels")
    if isinstance(labels, dict):
        for key, value in labels.items():
            if value not in (None, ""):
                yield from _text_faults((*path, key), value)
    elif labels is not None:
        yield Fault(path, "`metadata.labels` is not a map", "write each label as key: value")


def _text_faults(path: tuple[str, ...], value: Any) -> Iterator[Fault]:
    if value in (None, ""):
        yield Fault(path, f"the object has no `{'.'.join(path)}`", "add it")
    elif not isinstance(value, str):
        yield Fault(path, f"`{'.'.join(map(show_key, path))}` is not text", "put it in quotes")
    elif not value.isascii() and (hint := hint_for_plain(value)):
        yield Fault(path, *hint)
