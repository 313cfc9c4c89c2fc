"""Recorded changes as text."""

import json
from typing import Any

from msgspec import UNSET

from eventrules.kube.changes import WHOLE_ENTRY, Change, ChangePath
from eventrules.language.trees import key_text
from eventrules.language.values import Map


class ChangeList(list[Change]):
    """A field of a log line: a list in JSON, and short in text."""

    def __str__(self) -> str:
        return "; ".join(
            f"{field_text(each.path)}: {_value_text(each.before)} -> {_value_text(each.after)}"
            for each in self
        )


def field_text(path: ChangePath) -> str:
    """Such as `spec.containers[name=app].image`."""
    steps = (f".{key_text(step)}" if isinstance(step, str) else _keys_text(step) for step in path)
    return "".join(steps).removeprefix(".")


def _keys_text(keys: Map) -> str:
    given = ((key, value) for key, value in keys.items() if value is not None)
    return f"[{','.join(f'{v}' if k == WHOLE_ENTRY else f'{k}={v}' for k, v in given)}]"


def _value_text(value: Any) -> str:
    return "(absent)" if value is UNSET else json.dumps(value, ensure_ascii=False)
