"""Writes block YAML that kubectl and our own reader read back unchanged."""

import sys
from typing import Any

import yaml

from eventrules.language.yaml.hints import hint_for_plain
from eventrules.language.yaml.scalars import resolve_plain

_ESCAPES = {"\n": "\\n", "\r": "\\r", "\t": "\\t", '"': '\\"', "\\": "\\\\"}


def dump_yaml(value: Any) -> str:
    """One document, with keys in their order, no anchors and no folded lines."""
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=sys.maxsize)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)  # A list is indented under its key.

    def choose_scalar_style(self) -> str:
        style: str = super().choose_scalar_style()
        event: Any = self.event
        if style == "'" and '"' not in event.value and "\\" not in event.value:
            return '"'
        return style

    def write_double_quoted(self, text: str, split: bool = True) -> None:
        # PyYAML would let invisible characters through, such as those that reverse text.
        self.write_indicator('"' + "".join(map(_escape, text)) + '"', True)


def _escape(character: str) -> str:
    if character in _ESCAPES:
        return _ESCAPES[character]
    if character.isprintable():
        return character
    # YAML has no way to write half a surrogate pair.
    return "\\ufffd" if "\ud800" <= character <= "\udfff" else ascii(character)[1:-1]


def _style(text: str) -> str | None:
    if not text.replace("\n", "").isprintable():
        return '"'
    if "\n" in text:
        return "|" if text.strip() else '"'
    return "'" if resolve_plain(text) != text or hint_for_plain(text) else None


def _represent_text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    return dumper.represent_scalar("tag:yaml.org,2002:str", str(text), _style(text))


_Dumper.add_representer(str, _represent_text)
_Dumper.add_multi_representer(str, _represent_text)
