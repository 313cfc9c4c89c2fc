"""Functions of time. The present always comes from the scope, so planning stays pure."""

import math
from datetime import datetime, timedelta

from eventrules.language.errors import LanguageError
from eventrules.language.expressions.budget import Cost
from eventrules.language.expressions.functions.registry import function
from eventrules.language.time.formats import (
    BadDuration,
    format_timestamp,
    parse_duration,
    parse_timestamp,
)
from eventrules.language.values import UnusableValue, whole_if_possible

function("time_now_utc", uses_clock=True, cost=Cost(call=40, character=0.1))(format_timestamp)


@function("age_seconds", "timestamp: string?", uses_clock=True, cost=Cost(call=40, character=0.1))
def _age_seconds(now: datetime, timestamp: str) -> int:
    return math.floor((now - _moment(timestamp)).total_seconds())


@function("time_to_unix", "timestamp: string?", cost=Cost(call=40, character=0.1))
def _time_to_unix(timestamp: str) -> int:
    return math.floor(_moment(timestamp).timestamp())


@function("time_add", "timestamp: string?", "duration: string?", cost=Cost(call=100, character=0.1))
def _time_add(timestamp: str, duration: str) -> str:
    return format_timestamp(_moment(timestamp) + timedelta(seconds=_duration_seconds(duration)))


@function("duration_seconds", "duration: string?", cost=Cost(call=100, character=0.1))
def _duration_seconds(duration: str) -> float:
    try:
        seconds = parse_duration(duration.removeprefix("-"))
    except BadDuration as error:
        raise UnusableValue(f"the string {error.reason}; write it like 30s, 1h30m or 7d") from None
    return whole_if_possible(-seconds if duration.startswith("-") else seconds)


def _moment(timestamp: str) -> datetime:
    try:
        return parse_timestamp(timestamp)
    except LanguageError:
        raise UnusableValue("the string is not a timestamp such as 2025-01-31T09:00:00Z") from None
