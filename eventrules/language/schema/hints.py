"""Says what to do about a key or a word that a shape does not know. When in doubt, nothing.

A key is only ever sent to a place that lacks it and would take its value.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from eventrules.language.expressions.placeholders import is_placeholder
from eventrules.language.schema.dialect import JsonSchema, branches_of, has_type
from eventrules.language.slips import meant_by, same_word
from eventrules.language.trees import KeyPath, show_path


class KeyHint(NamedTuple):
    fix: str
    meant: str | None = None  # Another key of the same map.


@dataclass(frozen=True, slots=True)
class Level:
    """A part of a document as it was written, and its shape."""

    shape: JsonSchema
    value: Any
    keys: tuple[str, ...] = ()  # Its path, without indexes.

    def __str__(self) -> str:
        return f"under {show_path(self.keys)}" if self.keys else "at the top level"

    def at(self, step: str | int) -> "Level":
        if isinstance(step, int):  # One value may stand for a list of one.
            shape: JsonSchema = next(
                (b["items"] for b in branches_of(self.shape) if "items" in b), {}
            )
            entry = self.value[step] if isinstance(self.value, list) else self.value
            return Level(shape, entry, self.keys)
        named = self.shape.get("additionalProperties")
        shape = self.properties(step).get(step, named if isinstance(named, dict) else {})
        return Level(shape, self.entries.get(step), (*self.keys, step))

    @property
    def entries(self) -> dict[str, Any]:
        return self.value if isinstance(self.value, dict) else {}

    def properties(self, key: str) -> dict[str, JsonSchema]:
        """Of several branches, such as the kinds of trigger, those that it can be with this key."""
        branches = branches_of(self.shape)
        return {
            name: shape
            for branch in branches
            if len(branches) == 1
            or all(n == key or n in self.entries for n in branch.get("required", ()))
            for name, shape in branch.get("properties", {}).items()
        }

    def has_room_for(self, key: str, value: Any) -> bool:
        shape = self.properties(key).get(key)
        is_map = isinstance(self.value, dict | None)
        return is_map and shape is not None and key not in self.entries and _may_fit(value, shape)


def hint_for_key(key: str, here: Level, path: KeyPath, root: Level) -> KeyHint | None:
    """`here` is the map that has the unknown key, and `path` leads to it from `root`."""
    if ":" in key:
        return KeyHint("put a space after the colon")
    value, advice = here.entries[key], here.shape.get("x-advice", {})
    is_missed = key in root.shape.get("required", ()) and root.has_room_for(key, value)
    if not is_missed and (guess := same_word(key, advice)):
        return KeyHint(advice[guess])
    if meant := _meant_in(here, key, value):
        return KeyHint(f"did you mean `{meant}`?", meant)
    sections = _other_sections(path, root)
    nearby = (*sections, *_one_indent_away(here, path, root))
    if parents := dict.fromkeys(str(each) for each in nearby if each.has_room_for(key, value)):
        return KeyHint(f"it belongs {' or '.join(parents)}; check the indentation")
    for section in sections:
        if meant := _meant_in(section, key, value):
            return KeyHint(f"did you mean `{meant}`, {section}?")
    # The value may be wrong as well as the spelling, unless the key is right for a section.
    shapes = (root.shape, *root.shape.get("properties", {}).values())
    if not any(key in shape.get("properties", ()) for shape in shapes):
        unused = [name for name in here.properties(key) if name not in here.entries]
        if meant := meant_by(key, unused):
            return KeyHint(f"did you mean `{meant}`?", meant)
    return None


def hint_for_choice(word: str, shape: JsonSchema) -> str:
    advice: dict[str, str] = shape.get("x-advice", {})
    if guess := same_word(word, advice):
        return advice[guess]
    meant = _alias(word, shape) or meant_by(word, [str(choice) for choice in shape["enum"]])
    return f"did you mean `{meant}`?" if meant else "use one of those"


def _meant_in(level: Level, key: str, value: Any) -> str | None:
    alias = _alias(key, level.shape)
    if alias and alias not in level.entries:
        return alias
    return meant_by(
        key, [name for name in level.properties(key) if level.has_room_for(name, value)]
    )


def _alias(word: str, shape: JsonSchema) -> str | None:
    aliases: dict[str, str] = shape.get("x-aliases", {})
    return aliases.get(same_word(word, aliases) or "")


def _other_sections(path: KeyPath, root: Level) -> list[Level]:
    shapes = root.shape.get("properties", {})
    paths = [(name,) for name, shape in shapes.items() if shape.get("x-section")]
    return [root.at(*each) for each in paths if each != path] if path in ((), *paths) else []


def _one_indent_away(here: Level, path: KeyPath, root: Level) -> Iterator[Level]:
    """The map around this one, and the maps in it. Of a list, that is the last entry."""
    level, outer = root, None
    for step in path:
        if isinstance(step, str):
            outer = level
        level = level.at(step)
    if outer:
        yield outer
    for name in (name for name in here.shape.get("properties", ()) if name in here.entries):
        inner = level.at(name)
        yield inner.at(-1) if "items" in inner.shape and inner.value != [] else inner


def _may_fit(value: Any, shape: JsonSchema) -> bool:
    if value is None or (isinstance(value, str) and is_placeholder(value)):
        return True
    lists = (branch for branch in branches_of(shape) if "items" in branch)
    return has_type(value, shape) or any(has_type(value, each["items"]) for each in lists)
