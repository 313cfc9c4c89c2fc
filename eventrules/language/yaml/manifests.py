"""Reads Kubernetes objects as kubectl, helm and kustomize print them."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

from eventrules.language.problems import MAX_PROBLEMS, InvalidInput, Position, Problem
from eventrules.language.source_text import SourceText, show_key
from eventrules.language.trees import Fault, KeyPath
from eventrules.language.yaml.hints import hint_for_plain
from eventrules.language.yaml.reader import Document, build_documents

Warn = Callable[[Problem], None]
_NOT_A_MANIFEST = "give what `kubectl get -o yaml`, `helm template` or `kustomize build` prints"
_SKIPPED = "this document is not a Kubernetes object, and is skipped"
_IDENTITY_KEYS = ("apiversion", "kind", "metadata")
# What a stray --- leaves of an object.
_CONTENT_KEYS = frozenset({"spec", "status", "data", "stringData", "binaryData", "rules", "items"})


def read_manifests(data: bytes, name: str, warn: Warn) -> list[dict[str, Any]]:
    """The objects in order, with Lists unpacked. No problem quotes the file."""
    documents = manifest_documents(SourceText(data, name, excerpts=False), dump=True)
    if not documents:
        fix = "check that the command which wrote it succeeded"
        raise InvalidInput([Problem(Position(name), "there is nothing in it", fix)])
    # Only beside a manifest is anything skipped: alone, it is the output of a command that failed.
    kept = [document for document in documents if _may_be_manifest(document.value)] or documents
    objects = _objects_in(kept)
    skipped = set(documents).difference(kept)
    warnings = [Problem(each.position(), _SKIPPED, severity="warning") for each in skipped]
    report(warnings + repeated_keys(kept), warn)
    return objects


def manifest_documents(source: SourceText, *, dump: bool = False) -> list[Document]:
    """Of a key that is given twice, the last one counts. Raises InvalidInput."""
    documents, errors = build_documents(source, dump=dump, last_key_wins=True)
    errors += [problem for document in documents for problem in _run_together(document)]
    if errors:
        raise InvalidInput(errors[: MAX_PROBLEMS + 1])
    return documents


def repeated_keys(documents: Sequence[Document]) -> list[Problem]:
    return [
        Problem(
            Position(document.source.name, repeat.line),
            f"the key `{show_key(repeat.key)}` is given twice, and the last one counts",
            "keep one of them",
            "warning",
        )
        for document in documents
        for repeat in document.repeats
    ]


def report(warnings: Sequence[Problem], warn: Warn) -> None:
    """Those of one file, in its order. A chart may have one in each of its objects."""
    for warning in sorted(warnings, key=lambda each: each.position.line)[:MAX_PROBLEMS]:
        warn(warning)
    if (more := len(warnings) - MAX_PROBLEMS) > 0:
        cause = f"it has {more} more like those above"
        warn(Problem(Position(warnings[0].position.file), cause, severity="warning"))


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


def _run_together(document: Document) -> Iterator[Problem]:
    """Here the last key would win over a whole object."""
    by_map: dict[tuple[int, int], dict[str, int]] = {}
    for repeat in document.repeats:
        by_map.setdefault((repeat.depth, repeat.map_line), {}).setdefault(repeat.key, repeat.line)
    for (depth, _), lines in by_map.items():
        fix = "put a line with --- between them" if depth == 1 else "start the second with a dash"
        if "kind" in lines and "metadata" in lines:
            cause = "`kind` and `metadata` are given twice, so two objects run together"
            yield document.source.problem(lines["kind"], 0, cause, fix)
        elif depth == 1 and "items" in lines:
            cause = "`items` is given twice, so two lists run together"
            yield document.source.problem(lines["items"], 0, cause, fix)


def _objects_in(documents: list[Document]) -> list[dict[str, Any]]:
    objects = []
    problems: list[Problem] = []
    for document in documents:
        for path, body in _unpack(document.value, ()):
            objects.append(body)
            for fault in islice(object_faults(body), MAX_PROBLEMS - len(problems)):
                problems.append(document.problem(path + fault.path, fault.cause, fault.fix))
    if problems:
        raise InvalidInput(problems)
    return objects


def _may_be_manifest(value: Any) -> bool:
    """False for a tool's own words, such as the `Pulled:` and `Digest:` lines of helm."""
    if isinstance(value, dict):
        has_part = any(key.lower() in _IDENTITY_KEYS or key in _CONTENT_KEYS for key in value)
        return has_part or _holds_object(value)
    if isinstance(value, str):  # With no space after its colons, a manifest is one long text.
        return any(f"{key}:" in value.lower() for key in _IDENTITY_KEYS)
    return isinstance(value, list)


def _holds_object(value: Any) -> bool:
    if isinstance(value, dict):
        return {"kind", "metadata"} <= value.keys() or any(map(_holds_object, value.values()))
    return isinstance(value, list) and any(map(_holds_object, value))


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
