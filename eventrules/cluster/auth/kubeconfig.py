"""Finds and merges kubeconfig files as kubectl does. No error shows a file's text."""

import base64
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from eventrules.cluster.auth.identity import read_credential
from eventrules.cluster.errors import CredentialsError, short_line
from eventrules.language.problems import InvalidInput
from eventrules.language.yaml.reader import MAX_FILE_BYTES, parse_documents

T = TypeVar("T")
_TYPE_NAMES = {str: "text", bool: "true or false", list: "a list", dict: "a map"}


@dataclass(frozen=True, slots=True)
class Section:
    """A map in a kubeconfig. It knows its file, to which its paths are relative."""

    file: Path
    title: str
    values: dict[str, Any] = field(repr=False)

    def error(self, problem: str) -> CredentialsError:
        return CredentialsError(f"{self.file}: {self.title}: {problem}")

    def get(self, key: str, kind: type[T]) -> T:
        """A missing or null key gives the type's empty value."""
        value = self.values.get(key)
        if value is None:
            return kind()
        if not isinstance(value, kind):
            raise self.error(f"`{short_line(key, 100)}` must be {_TYPE_NAMES[kind]}")
        return value

    def text(self, key: str) -> str:
        return self.get(key, str)

    def texts(self, key: str) -> list[str]:
        values = self.get(key, list)
        if not all(isinstance(value, str) for value in values):
            raise self.error(f"each entry of `{short_line(key, 100)}` must be text")
        return values

    def section(self, key: str) -> "Section":
        return Section(self.file, self.title, self.get(key, dict))

    def sections(self, key: str) -> list["Section"]:
        values = self.get(key, list)
        if not all(isinstance(value, dict) for value in values):
            raise self.error(f"each entry of `{key}` must be a map")
        return [Section(self.file, self.title, value) for value in values]

    def path(self, key: str) -> Path | None:
        text = self.text(key)
        return self.file.absolute().parent / text if text else None

    def pem(self, key: str) -> bytes:
        """The content of the file that `key` names, or of `key`-data."""
        path, data = self.path(key), self.text(f"{key}-data")
        if path and data:
            raise self.error(f"both `{key}` and `{key}-data` are set; remove one")
        if path:
            return read_credential(path, f"{key} file")
        try:
            return base64.b64decode("".join(data.split()), validate=True)
        except ValueError:
            raise self.error(f"`{key}-data` is not base64") from None


@dataclass(slots=True)
class Kubeconfig:
    """Several files as one: the first to define a name, or the current context, wins."""

    files: list[Path] = field(default_factory=list)
    current_context: str = ""
    entries: dict[str, dict[str, Section]] = field(
        default_factory=lambda: {"cluster": {}, "context": {}, "user": {}}
    )

    @property
    def is_empty(self) -> bool:
        return not self.current_context and not any(self.entries.values())

    def add(self, file: Path) -> None:
        top = _read(file)
        self.files.append(file)
        self.current_context = self.current_context or top.text("current-context")
        for kind, known in self.entries.items():
            for name, entry in _named(top, kind).items():
                known.setdefault(name, entry)

    def find(self, kind: str, name: str) -> Section:
        if name not in self.entries[kind]:
            raise self.error(f'there is no {kind} "{short_line(name, 200)}"; {self.choices(kind)}')
        return self.entries[kind][name]

    def choices(self, kind: str) -> str:
        names = short_line(", ".join(sorted(self.entries[kind])), 400)
        return f"the {kind}s are: {names}" if names else f"no {kind} is defined"

    def error(self, problem: str) -> CredentialsError:
        return CredentialsError(f"{os.pathsep.join(map(str, self.files))}: {problem}")


def load_kubeconfig(explicit: Path | None) -> Kubeconfig:
    config = Kubeconfig()
    if explicit and not os.path.exists(explicit):  # noqa: PTH110 (Path.exists can raise)
        raise CredentialsError(f"the kubeconfig {explicit} does not exist; check --kubeconfig")
    for file in [explicit] if explicit else filter(os.path.exists, default_paths()):
        config.add(file)
    return config


def default_paths() -> list[Path]:
    if listed := os.environ.get("KUBECONFIG"):
        return [Path(name) for name in dict.fromkeys(listed.split(os.pathsep)) if name]
    # Path.expanduser raises for a container's user who has no home.
    return [Path(os.path.expanduser("~/.kube/config"))]  # noqa: PTH111


def _read(file: Path) -> Section:
    data = read_credential(file, "kubeconfig")
    if len(data) > MAX_FILE_BYTES:
        raise CredentialsError(
            f"{file}: the kubeconfig is larger than 1 MiB; "
            "`kubectl config view --minify --flatten` prints the part that is needed"
        )
    try:
        values = [document.value for document in parse_documents(data, str(file), excerpts=False)]
    except InvalidInput as error:
        raise CredentialsError(
            f"{file}{_line(error)}: the kubeconfig is not valid YAML; "
            "look for a tab, a repeated key, bad indentation or an unclosed quote"
        ) from None
    if values and not isinstance(values[0], dict):
        raise CredentialsError(f"{file}: not a kubeconfig, which has clusters, users and contexts")
    return Section(file, "kubeconfig", values[0] if values else {})


def _line(error: InvalidInput) -> str:
    line = error.problems[0].position.line
    return f":{line}" if line else ""


def _named(top: Section, kind: str) -> dict[str, Section]:
    found: dict[str, Section] = {}
    for item in top.sections(f"{kind}s"):
        name = item.text("name")
        title = f'{kind} "{short_line(name, 200)}"'
        if name in found:
            raise top.error(f"{title} is defined twice; remove one")
        found[name] = Section(top.file, title, item.get(kind, dict))
    return found
