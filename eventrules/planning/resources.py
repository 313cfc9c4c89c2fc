"""A kind of object that an API server serves."""

from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote


@dataclass(frozen=True, slots=True)
class Resource:
    group: str
    version: str
    kind: str
    plural: str
    namespaced: bool
    singular: str = ""
    short_names: tuple[str, ...] = ()
    verbs: frozenset[str] = frozenset()
    subresources: frozenset[str] = frozenset()
    # A custom resource's OpenAPI schema, where that has been read.
    schema: dict[str, Any] | None = field(default=None, compare=False, repr=False)
    # No server or definition has told of it, so its plural, scope and subresources may be wrong.
    is_guess: bool = field(default=False, compare=False)

    @property
    def api_version(self) -> str:
        return f"{self.group}/{self.version}" if self.group else self.version

    def __str__(self) -> str:
        return f"{self.plural}.{self.group}" if self.group else self.plural

    def path(self, namespace: str = "", name: str = "", subresource: str = "") -> str:
        """The URL path. Each argument stays one segment, whatever it holds."""
        path = f"/apis/{self.api_version}" if self.group else f"/api/{self.version}"
        if namespace and self.namespaced:
            path += f"/namespaces/{_segment(namespace)}"
        path += f"/{self.plural}"
        for segment in (name, subresource):
            if segment:
                path += f"/{_segment(segment)}"
        return path


def is_path_segment(name: str) -> bool:
    """Whether an object could have this name. The API server has the same rule."""
    return name not in ("", ".", "..") and "/" not in name and "%" not in name


def _segment(name: str) -> str:
    if not is_path_segment(name):
        raise ValueError("not a name that an object can have")
    return quote(name, safe="")
