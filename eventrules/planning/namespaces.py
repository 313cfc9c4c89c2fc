"""The namespaces that a rule chooses by name."""

from collections.abc import Collection
from fnmatch import fnmatchcase
from functools import lru_cache

from eventrules.language.rules.rule import Watch
from eventrules.planning.errors import PlanError
from eventrules.planning.objects import is_namespace
from eventrules.planning.resources import Resource


def namespaces_to_watch(
    watch: Watch, resource: Resource, only: Collection[str]
) -> frozenset[str] | None:
    """None: all of them, though a pattern or an exclusion may leave some out."""
    if not resource.namespaced and not is_namespace(resource):
        if key := watch.namespace_key:
            raise PlanError(f"{resource} are in no namespace: remove watch.{key}")
        return None
    if not only and (not watch.namespaces or watch.has_patterns):
        return None
    return frozenset(name for name in only or watch.namespaces if chooses(watch, name))


def chooses(watch: Watch, namespace: str) -> bool:
    is_included = not watch.namespaces or is_among(namespace, watch.namespaces)
    return is_included and not is_among(namespace, watch.exclude_namespaces)


@lru_cache(maxsize=4096)  # Each event asks.
def is_among(namespace: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatchcase(namespace, pattern) for pattern in patterns)
