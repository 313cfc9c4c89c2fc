"""Which resource a name means, as kubectl decides it, with a cluster or without."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any

from eventrules.errors import EventrulesError
from eventrules.kube.objects import Resource

_TABLE = Path(__file__).parent / "tables" / "resources.json"
_CUSTOM_VERBS = frozenset(
    {"create", "delete", "deletecollection", "get", "list", "patch", "update", "watch"}
)
# How English words end in the singular and the plural, beyond a plain "s".
_ENDINGS = (
    *(("", "es"), ("y", "ies"), ("f", "ves"), ("fe", "ves"), ("z", "zzes")),
    *(("is", "es"), ("us", "i"), ("us", "odes"), ("us", "ora"), ("um", "a"), ("on", "a")),
    *(("a", "ae"), ("ma", "mata"), ("ex", "ices"), ("ix", "ices"), ("eau", "eaux")),
    *(("man", "men"), ("child", "children"), ("person", "people"), ("ouse", "ice")),
    *(("goose", "geese"), ("foot", "feet"), ("tooth", "teeth"), ("ox", "oxen"), ("die", "dice")),
)


class UnknownResource(EventrulesError):
    """The catalog has no resource of that name or kind."""


class Catalog:
    """Resources in the server's order of priority, each group's preferred version first."""

    def __init__(self, resources: Iterable[Resource]) -> None:
        self.resources = tuple(resources)
        self._by_kind: dict[tuple[str, str], Resource] = {}
        self._by_name: dict[str, list[Resource]] = {}
        ranked = sorted(self.resources, key=lambda resource: resource.group != "")
        for resource in ranked:
            self._by_kind.setdefault((resource.api_version, resource.kind), resource)
            for name in {resource.plural, resource.singular, resource.kind} - {""}:
                self._by_name.setdefault(name.lower(), []).append(resource)
        for resource in ranked:  # A short name never hides another resource's full name.
            for name in resource.short_names:
                self._by_name.setdefault(name.lower(), []).append(resource)

    def resolve(self, name: str) -> Resource:
        """The resource for `NAME`, `NAME.GROUP` or `NAME.VERSION.GROUP`."""
        found = self._find(name)
        if found is None:
            raise UnknownResource(f"unknown resource {name!r}{_hint(self._near_name(name))}")
        return found

    def by_kind(self, api_version: str, kind: str) -> Resource:
        """The resource of a manifest. Letter case matters, as it does to the server."""
        found = self._by_kind.get((api_version, kind))
        if found is None:
            hint = _hint(self._near_kind(api_version, kind))
            raise UnknownResource(f"unknown kind {kind!r} in {api_version!r}{hint}")
        return found

    def _find(self, name: str) -> Resource | None:
        word, _, qualifier = name.lower().partition(".")
        return _qualified(self._by_name.get(word, []), qualifier)

    def _near_name(self, name: str) -> str | None:
        word, _, qualifier = name.lower().partition(".")
        if "/" in name:  # apps/deployments or apps/v1/Deployment
            word, qualifier = name.lower().rpartition("/")[2], ""
        candidates = [
            resource
            for close in get_close_matches(word, self._by_name, n=3, cutoff=0.75)
            for resource in self._by_name[close]
        ]
        best = _qualified(candidates, qualifier) or next(iter(candidates), None)
        return str(best) if best else None

    def _near_kind(self, api_version: str, kind: str) -> str | None:
        for close in get_close_matches(kind.lower(), self._by_name, n=1, cutoff=0.75):
            best = min(self._by_name[close], key=lambda r: r.api_version != api_version)
            return f"{best.kind} in {best.api_version}"
        return None


def _qualified(candidates: list[Resource], qualifier: str) -> Resource | None:
    """The first in that version and group, or group, or (`hpa.autoscal`) start of a group."""
    version, dot, group = qualifier.partition(".")
    exact = (r for r in candidates if dot and (r.version, r.group) == (version, group))
    in_group = (r for r in candidates if not qualifier or r.group == qualifier)
    abbreviated = (r for r in candidates if r.group.startswith(qualifier))
    return next(exact, None) or next(in_group, None) or next(abbreviated, None)


def _hint(suggestion: str | None) -> str:
    return f"; did you mean {suggestion}?" if suggestion else ""


@cache
def builtin_catalog() -> Catalog:
    """The resources that every API server has."""
    return Catalog(map(_from_row, json.loads(_TABLE.read_bytes())))


def definitions() -> Resource:
    return builtin_catalog().resolve("customresourcedefinitions")


def _from_row(row: list[Any]) -> Resource:
    group, version, kind, plural, namespaced, singular, short_names, *word_lists = row
    verbs, subresources = (frozenset(words.split()) for words in word_lists)
    return Resource(
        group, version, kind, plural, namespaced, singular, tuple(short_names), verbs, subresources
    )


def offline_catalog(objects: Iterable[dict[str, Any]], names: Iterable[str] = ()) -> Catalog:
    """The built-in resources, those that CRDs among `objects` define, and guesses for the rest.

    `names` are the resource names that rules use. They settle plurals that cannot be guessed.
    """
    resources = list(builtin_catalog().resources)
    namespaced: dict[tuple[str, str], bool] = {}
    for obj in objects:
        api_version, kind = _text(obj, "apiVersion"), _text(obj, "kind")
        if kind == "CustomResourceDefinition" and api_version.startswith("apiextensions.k8s.io/"):
            resources.extend(_defined_by(obj))
        if api_version and kind and not namespaced.get((api_version, kind)):
            namespaced[api_version, kind] = bool(_text(obj, "metadata", "namespace"))
    known = Catalog(dict.fromkeys(resources))
    lowered = [name.lower() for name in names]
    guesses = [
        _guess(api_version, kind, has_namespace, known, lowered)
        for (api_version, kind), has_namespace in namespaced.items()
        if (api_version, kind) not in known._by_kind
    ]
    return Catalog([*known.resources, *guesses])


def _at(tree: Any, *keys: str) -> Any:
    for key in keys:
        tree = tree.get(key) if isinstance(tree, dict) else None
    return tree


def _text(tree: Any, *keys: str) -> str:
    value = _at(tree, *keys)
    return value if isinstance(value, str) else ""


def _list(tree: Any, *keys: str) -> list[Any]:
    value = _at(tree, *keys)
    return value if isinstance(value, list) else []


def _defined_by(crd: dict[str, Any]) -> Iterator[Resource]:
    spec, names = _at(crd, "spec"), _at(crd, "spec", "names")
    group, kind, plural = _text(spec, "group"), _text(names, "kind"), _text(names, "plural")
    if not (group and kind and plural):
        return
    served = [
        v for v in _list(spec, "versions") if _text(v, "name") and _at(v, "served") is not False
    ]
    for version in sorted(served, key=lambda v: _version_rank(v["name"])):
        subresources = _at(version, "subresources")
        schema = _at(version, "schema", "openAPIV3Schema")
        yield Resource(
            group=group,
            version=version["name"],
            kind=kind,
            plural=plural,
            namespaced=_text(spec, "scope") != "Cluster",
            singular=_text(names, "singular") or kind.lower(),
            short_names=tuple(n for n in _list(names, "shortNames") if isinstance(n, str)),
            verbs=_CUSTOM_VERBS,
            subresources=frozenset(subresources if isinstance(subresources, dict) else ()),
            schema=schema if isinstance(schema, dict) else None,
            replicas_path=_replicas_path(version),
        )


def replicas_path_in(crd: dict[str, Any] | None, version: str) -> tuple[str, ...]:
    """A resource that has no definition, such as an aggregated one, gets the usual field."""
    named = (each for each in _list(crd, "spec", "versions") if _text(each, "name") == version)
    return _replicas_path(next(named, None))


def _replicas_path(version: Any) -> tuple[str, ...]:
    path = _text(version, "subresources", "scale", "specReplicasPath") or ".spec.replicas"
    return tuple(path.removeprefix(".").split("."))


def _version_rank(version: str) -> tuple[int, int, int, str]:
    """The server prefers v2, then v1, v2beta1, v1beta2, v1beta1, v1alpha1, then other names."""
    parts = re.fullmatch(r"v([0-9]{1,9})(?:(alpha|beta)([0-9]{1,9}))?", version)
    if parts is None:
        return 3, 0, 0, version
    major, stage, minor = parts.groups()
    return (None, "beta", "alpha").index(stage), -int(major), -int(minor or 0), ""


def _guess(
    api_version: str, kind: str, namespaced: bool, known: Catalog, names: list[str]
) -> Resource:
    group, _, version = api_version.rpartition("/")
    for other in known.resources:
        if (other.group, other.kind) == (group, kind):
            return replace(other, version=version)
    singular = kind.lower()
    plural = _plural(singular)
    guess = Resource(
        group, version, kind, plural, namespaced, singular, (), _CUSTOM_VERBS, is_guess=True
    )
    plurals = {
        singular.removesuffix(one) + many for one, many in _ENDINGS if singular.endswith(one)
    }
    plurals = (plurals | {singular + "s"}) - {singular, plural}
    used = [
        word
        for word, _, qualifier in (name.partition(".") for name in names)
        if word in plurals and _qualified([guess], qualifier)
    ]
    return replace(guess, plural=used[0], short_names=(plural, *used[1:])) if used else guess


def _plural(singular: str) -> str:
    if singular.endswith(("s", "x", "z", "ch", "sh")):
        return singular + "es"
    if singular.endswith("y") and not singular.endswith(("ay", "ey", "oy", "uy")):
        return singular[:-1] + "ies"
    return singular + "s"
