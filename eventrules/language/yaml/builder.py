"""Builds plain data from the parser's events.

The events come one at a time, so a limit stops the parser before it has used much memory or stack.
"""

import base64
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, NoReturn

from yaml import (
    AliasEvent,
    DocumentStartEvent,
    MappingEndEvent,
    MappingStartEvent,
    ScalarEvent,
    SequenceEndEvent,
    StreamEndEvent,
)

from eventrules.language.problems import MAX_PROBLEMS, InvalidInput, Problem
from eventrules.language.source_text import SourceText, show_key
from eventrules.language.yaml import hints
from eventrules.language.yaml.scalars import resolve_plain

MAX_DEPTH = 100
MAX_ALIAS_NODES = 100_000
TOO_DEEP = (f"maps and lists are nested more than {MAX_DEPTH} deep", "flatten the structure")

# Copies of a string share memory here, but not once they are sent or printed.
_CHARACTERS_PER_NODE = 100
_CORE = "tag:yaml.org,2002:"
_COLLECTION_TAGS = (None, _CORE + "map", _CORE + "seq")
_TYPED_TAGS: dict[str, tuple[type, ...]] = {
    _CORE + "int": (int,),
    _CORE + "float": (int, float),
    _CORE + "bool": (bool,),
    _CORE + "null": (type(None),),
}


class Location:
    """Where a value was written (for a map's value, its key), and the same for its parts."""

    __slots__ = ("column", "line", "parts")

    def __init__(self, event: Any) -> None:
        self.line: int = event.start_mark.line + 1
        self.column: int = event.start_mark.column + 1
        self.parts: dict[str | int, Location] | None = None

    def add(self, step: str | int, event: Any) -> "Location":
        if self.parts is None:
            self.parts = {}
        place = self.parts[step] = Location(event)
        return place


class Repeat(NamedTuple):
    """A key that its map already had."""

    key: str
    line: int
    depth: int  # 1 in the document's own map.
    map_line: int  # With the depth, it tells one map from another.


class Builder:
    """Notes in `problems` the faults that it can read past, and raises InvalidInput for others.

    In a `dump`, which a program wrote, odd characters in values are data, aliases may expand in
    proportion to the size, and only the outer levels get a Location. A key that is given twice is
    a fault, unless `last_key_wins`. `on_node` is called for each value, also for an alias's copy.
    """

    def __init__(
        self,
        source: SourceText,
        next_event: Callable[[], Any],
        *,
        dump: bool,
        last_key_wins: bool,
        on_node: Callable[[], None],
    ) -> None:
        self.problems: list[Problem] = []
        self._source = source
        self._next = next_event
        self._dump = dump
        self._on_node = on_node
        self._last_key_wins = last_key_wins
        self._repeats: list[Repeat] = []
        self._place_depth = 2 if dump else MAX_DEPTH
        self._alias_limit = MAX_ALIAS_NODES + (len(source.text) // 10 if dump else 0)
        self._alias_nodes = 0
        self._anchors: dict[str, Any] = {}
        self._open_anchors: set[str] = set()
        # Most keys and values recur. Remembering them saves both time and memory.
        self._keys: dict[str, str] = {}
        self._plain: dict[str, Any] = {}

    def documents(self) -> Iterator[tuple[Any, Location, tuple[Repeat, ...]]]:
        while type(event := self._next()) is not StreamEndEvent:
            if type(event) is DocumentStartEvent:
                self._anchors.clear()
                self._repeats.clear()
                event = self._next()
                place = Location(event)
                value = self._value(event, place, 0)
                if value is not None:
                    yield value, place, tuple(self._repeats)

    def _value(self, event: Any, place: Location | None, depth: int) -> Any:
        self._on_node()
        kind = type(event)
        if kind is AliasEvent:
            return self._alias(event, depth)
        anchor = event.anchor
        if kind is ScalarEvent:
            value = self._scalar(event)
        else:
            if depth >= MAX_DEPTH:
                self._stop(event, *TOO_DEEP)
            if event.tag not in _COLLECTION_TAGS:
                self._note(event, *hints.BANG)
            if anchor:
                self._open_anchors.add(anchor)
            build = self._map if kind is MappingStartEvent else self._list
            value = build(place if depth < self._place_depth else None, depth + 1)
        if anchor:
            self._open_anchors.discard(anchor)
            self._anchors[anchor] = value
        return value

    def _list(self, place: Location | None, depth: int) -> list[Any]:
        items: list[Any] = []
        while type(event := self._next()) is not SequenceEndEvent:
            items.append(self._value(event, place and place.add(len(items), event), depth))
        return items

    def _map(self, place: Location | None, depth: int) -> dict[str, Any]:
        entries: dict[str, Any] = {}
        merged: list[dict[str, Any]] = []
        first = None
        while type(event := self._next()) is not MappingEndEvent:
            first = first or event
            key = self._key(event, depth)
            if key == "<<" and type(event) is ScalarEvent and not event.style:
                merged += self._merge_sources(event, depth)
            elif key is None or (key in entries and not self._may_repeat(key, event, depth, first)):
                self._value(self._next(), None, depth)
            else:
                entries[key] = self._value(self._next(), place and place.add(key, event), depth)
        for source in merged:
            for key, value in source.items():
                entries.setdefault(key, value)
        return entries

    def _may_repeat(self, key: str, event: Any, depth: int, first: Any) -> bool:
        if self._last_key_wins:
            self._repeats.append(Repeat(key, Location(event).line, depth, Location(first).line))
        else:
            fix = "keep one of them; between two documents, put a line with ---"
            self._note(event, f"the key `{show_key(key)}` is given twice", fix)
        return self._last_key_wins

    def _key(self, event: Any, depth: int) -> str | None:
        if type(event) is not ScalarEvent:
            return self._unusual_key(event, depth)
        text: str = event.value
        if event.tag or event.anchor:
            self._value(event, None, depth)
        if text in self._keys:
            return self._keys[text]
        if not text.isascii() and not event.style and (hint := hints.hint_for_plain(text)):
            self._note(event, *hint)
            return None
        return self._keys.setdefault(text, text)

    def _unusual_key(self, event: Any, depth: int) -> str | None:
        # The parser may fail further along an unquoted template, so this is noted first.
        if type(event) is MappingStartEvent and event.flow_style:
            self._note(event, *hints.TEMPLATE)
        key = self._value(event, None, depth)
        if isinstance(key, str):
            return key
        self._note(event, "a key must be text", "put the key in quotes")
        return None

    def _merge_sources(self, event: Any, depth: int) -> list[dict[str, Any]]:
        value = self._value(self._next(), None, depth)
        sources = value if isinstance(value, list) else [value]
        if all(isinstance(source, dict) for source in sources):
            return sources
        self._note(event, "`<<` merges only maps", "give it an alias of a map: `<<: *name`")
        return []

    def _scalar(self, event: Any) -> Any:
        text = event.value
        if event.tag:
            return self._tagged(event)
        if event.style:
            return text
        if text in self._plain:
            return self._plain[text]
        value = resolve_plain(text)
        if isinstance(value, float) and not math.isfinite(value):
            self._note(event, "JSON has no infinity or NaN", "if it is text, put it in quotes")
        elif not self._dump and not text.isascii() and (hint := hints.hint_for_plain(text)):
            self._note(event, *hint)
        else:
            self._plain[text] = value
        return value

    def _tagged(self, event: Any) -> Any:
        if event.tag in (_CORE + "str", _CORE + "timestamp", _CORE + "merge"):
            return event.value
        if event.tag == _CORE + "binary":
            try:
                return base64.b64decode(event.value).decode(errors="replace")
            except ValueError:
                pass
        elif event.tag in _TYPED_TAGS:
            value: Any = resolve_plain(event.value)
            if type(value) in _TYPED_TAGS[event.tag] and math.isfinite(value or 0):
                return value
        else:
            self._note(event, *hints.BANG)
            return event.value
        self._note(event, "the value does not fit its !! tag", "remove the tag")
        return event.value

    def _alias(self, event: Any, depth: int) -> Any:
        if event.anchor in self._open_anchors:
            self._stop(event, "an alias is inside its own anchor", "write the value out")
        if event.anchor not in self._anchors:
            self._note(event, *hints.STAR)
            return ""
        return self._copy(self._anchors[event.anchor], event, depth)

    def _copy(self, value: Any, alias: Any, depth: int) -> Any:
        self._spend(value, alias)
        self._on_node()
        if not isinstance(value, dict | list):
            return value
        if depth >= MAX_DEPTH:
            self._stop(alias, *TOO_DEEP)
        if isinstance(value, list):
            return [self._copy(item, alias, depth + 1) for item in value]
        return {key: self._copy(item, alias, depth + 1) for key, item in value.items()}

    def _spend(self, value: Any, alias: Any) -> None:
        texts = value if isinstance(value, dict) else [value] if isinstance(value, str) else []
        self._alias_nodes += 1 + sum(len(text) // _CHARACTERS_PER_NODE for text in texts)
        if self._alias_nodes > self._alias_limit:
            cause = f"aliases expand to more than {self._alias_limit:,} nodes"
            self._stop(alias, cause, "use fewer aliases, or split the file")

    def _note(self, event: Any, cause: str, fix: str) -> None:
        place = Location(event)
        if self.problems and self.problems[-1].position.line == place.line:
            return
        if len(self.problems) == MAX_PROBLEMS:
            self._stop(event, "too many errors to read on", "fix those above first")
        self.problems.append(self._source.problem(place.line, place.column, cause, fix))

    def _stop(self, event: Any, cause: str, fix: str) -> NoReturn:
        place = Location(event)
        raise InvalidInput([self._source.problem(place.line, place.column, cause, fix)])
