"""The values of a schema's `format`: a check with messages, and a pattern for editors."""

import re
from collections.abc import Callable
from typing import NamedTuple

from eventrules.language.errors import LanguageError
from eventrules.language.selectors import is_dns_label
from eventrules.language.time.cron import CRON_PATTERN, parse_cron
from eventrules.language.time.formats import DURATION_PATTERN, parse_duration
from eventrules.language.time.window_syntax import WINDOW_PATTERN, parse_windows
from eventrules.language.time.zones import ZONE_PATTERN, parse_zone

_DNS_LABEL = r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?"
_RESOURCE = r"[A-Za-z0-9][A-Za-z0-9.-]*"


class Format(NamedTuple):
    check: Callable[[str], object]  # Raises LanguageError.
    pattern: str


def _check_dns_label(text: str) -> None:
    _require_label(text, example=re.sub(r"[^a-z0-9]+", "-", text.lower())[:63].strip("-"))


def _check_namespace(text: str) -> None:
    # Any other tidying could name another namespace, or the very one that is not wanted.
    _require_label(text, example=text.lower().replace("_", "-"))


def _require_label(text: str, example: str) -> None:
    if not is_dns_label(text):
        fix = "use up to 63 lower-case letters, digits and inner hyphens"
        cause = f"{text[:70]!r} is not a DNS label"
        raise LanguageError(cause, f"{fix}, such as {example}" if is_dns_label(example) else fix)


def _check_namespace_or_all(text: str) -> None:
    if text != "*":
        _check_namespace(text)


def _check_namespace_pattern(text: str) -> None:
    names = _between_commas(text)
    if all(name.startswith("!") and _is_pattern(name[1:]) for name in names):
        excluded = _as_list([name[1:] for name in names])
        fix = f"remove this entry, and write `watch: {{excludeNamespaces: {excluded}}}`"
        raise LanguageError("a namespace cannot be left out with !", fix)
    if len(names) > 1 and all(map(_is_pattern, filter(None, names))):
        raise LanguageError("a namespace has no commas", f"write a list: {_as_list(names)}")
    if not re.search(r"[*?^$|\[]", text):
        _check_namespace(text)
    elif not _is_pattern(text):
        fix = "use lower-case letters, digits, hyphens and * for any text, such as team-*"
        raise LanguageError(f"{text[:70]!r} is not a pattern of namespaces", fix)


def _between_commas(text: str) -> list[str]:
    return re.split(r"\s*,\s*", text[:200])


def _as_list(patterns: list[str]) -> str:
    """In YAML, where a leading * would start an alias."""
    quoted = (f'"{each}"' if each.startswith("*") else each for each in patterns if each)
    return f"[{', '.join(quoted)}]"


def _is_pattern(text: str) -> bool:
    return is_dns_label(text.replace("*", "0"))


def _check_resource(text: str) -> None:
    if not re.fullmatch(_RESOURCE, text):
        fix = "name one resource as kubectl does: pods, Pod, deployments.apps or jobs.v1.batch"
        names = _between_commas(text)
        if all(re.fullmatch(_RESOURCE, name) for name in names):
            fix = f"name one resource; `watch` also takes a list: {_as_list(names)}"
        raise LanguageError(f"{text[:70]!r} is not the name of a resource", fix)


FORMATS = {
    "duration": Format(parse_duration, DURATION_PATTERN),
    "cron": Format(parse_cron, CRON_PATTERN),
    "time-zone": Format(parse_zone, ZONE_PATTERN),
    "window": Format(parse_windows, WINDOW_PATTERN),
    "dns-label": Format(_check_dns_label, _DNS_LABEL),
    "namespace": Format(_check_namespace_pattern, _DNS_LABEL.replace("9", "9*")),
    "one-namespace": Format(_check_namespace, _DNS_LABEL),
    "namespace-or-all": Format(_check_namespace_or_all, rf"\*|{_DNS_LABEL}"),
    "resource": Format(_check_resource, _RESOURCE),
}
