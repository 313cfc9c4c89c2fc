"""Says what to do about a key or a word that a schema does not know. When in doubt, nothing.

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
    """A part of a document as it was written, and its schema."""

    schema: JsonSchema
    value: Any
    keys: tuple[str, ...] = ()  # Its path, without indexes.

    def __str__(self) -> str:
        return f"under {show_path(self.keys)}" if self.keys else "at the top level"

    def at(self, step: str | int) -> "Level":
        if isinstance(step, int):  # One value may stand for a list of one.
            schema: JsonSchema = next(
                (b["items"] for b in branches_of(self.schema) if "items" in b), {}
            )
            entry = self.value[step] if isinstance(self.value, list) else self.value
            return Level(schema, entry, self.keys)
        named = self.schema.get("additionalProperties")
        schema = self.properties(step).get(step, named if isinstance(named, dict) else {})
        return Level(schema, self.entries.get(step), (*self.keys, step))

    @property
    def entries(self) -> dict[str, Any]:
        return self.value if isinstance(self.value, dict) else {}

    def properties(self, key: str) -> dict[str, JsonSchema]:
        """Of several branches, such as the kinds of trigger, those that it can be with this key."""
        branches = branches_of(self.schema)
        return {
            name: schema
            for branch in branches
            if len(branches) == 1
            or all(n == key or n in self.entries for n in branch.get("required", ()))
            for name, schema in branch.get("properties", {}).items()
        }

    def has_room_for(self, key: str, value: Any) -> bool:
        schema = self.properties(key).get(key)
        is_map = isinstance(self.value, dict | None)
        return is_map and schema is not None and key not in self.entries and _may_fit(value, schema)


def hint_for_key(key: str, here: Level, path: KeyPath, root: Level) -> KeyHint | None:
    """`here` is the map that has the unknown key, and `path` leads to it from `root`."""
    if ":" in key:
        return KeyHint("put a space after the colon")
    value, advice = here.entries[key], here.schema.get("x-advice", {})
    is_missed = key in root.schema.get("required", ()) and root.has_room_for(key, value)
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
    schemas = (root.schema, *root.schema.get("properties", {}).values())
    if not any(key in schema.get("properties", ()) for schema in schemas):
        unused = [name for name in here.properties(key) if name not in here.entries]
        if meant := meant_by(key, unused):
            return KeyHint(f"did you mean `{meant}`?", meant)
    return None


def hint_for_choice(word: str, schema: JsonSchema) -> str:
    advice: dict[str, str] = schema.get("x-advice", {})
    if guess := same_word(word, advice):
        return advice[guess]
    meant = _alias(word, schema) or meant_by(word, [str(choice) for choice in schema["enum"]])
    return f"did you mean `{meant}`?" if meant else "use one of those"


def _meant_in(level: Level, key: str, value: Any) -> str | None:
    alias = _alias(key, level.schema)
    if alias and alias not in level.entries:
        return alias
    return meant_by(
        key, [name for name in level.properties(key) if level.has_room_for(name, value)]
    )


def _alias(word: str, schema: JsonSchema) -> str | None:
    aliases: dict[str, str] = schema.get("x-aliases", {})
    return aliases.get(same_word(word, aliases) or "")


def _other_sections(path: KeyPath, root: Level) -> list[Level]:
    schemas = root.schema.get("properties", {})
    paths = [(name,) for name, schema in schemas.items() if schema.get("x-section")]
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
    for name in (name for name in here.schema.get("properties", ()) if name in here.entries):
        inner = level.at(name)
        yield inner.at(-1) if "items" in inner.schema and inner.value != [] else inner


def _may_fit(value: Any, schema: JsonSchema) -> bool:
    if value is None or (isinstance(value, str) and is_placeholder(value)):
        return True
    lists = (branch for branch in branches_of(schema) if "items" in branch)
    return has_type(value, schema) or any(has_type(value, each["items"]) for each in lists)
