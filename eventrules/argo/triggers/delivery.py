"""What stands beside a trigger's template: retries, rate limits and policies."""

from typing import Any

from eventrules.argo.fields import Field, Notes
from eventrules.language.time.formats import format_duration, parse_duration

_KEYS = ("template", "parameters", "retryStrategy", "rateLimit", "policy", "atLeastOnce")
_UNITS = {"Second": "1s", "Minute": "1m", "Hour": "1h"}
_DEFAULT_STEPS = 5
_LONGEST_WAIT = 86_400


def read_delivery(trigger: Field, notes: Notes) -> dict[str, Any]:
    trigger.only(*_KEYS, "dlqTrigger")
    if trigger["dlqTrigger"]:
        trigger["dlqTrigger"].refuse(
            "a trigger that fires when another fails has no translation",
            "remove it: a rule's failures are logged, counted and recorded as Events",
        )
    policy = trigger["policy"].only("k8s", "status")
    if policy["k8s"]:
        notes.add(policy["k8s"], "the rule succeeds once it has written, and waits for no labels")
    if policy["status"]:
        notes.add(policy["status"], "the rule takes every 2xx reply for a success, and no other")
    keys = {}
    if trigger["retryStrategy"].value is not None:
        keys["retry"] = _retry(trigger["retryStrategy"], notes)
        if not trigger["atLeastOnce"].flag():
            difference = "the rule retries, which Argo since v1.9 does only with atLeastOnce"
            notes.add(trigger["retryStrategy"], difference)
    elif trigger["template"]["k8s"] or trigger["template"]["argoWorkflow"]:
        notes.add(trigger, "the rule retries a write that fails, where Argo makes one attempt")
    if trigger["rateLimit"].value is not None:
        keys["limit"] = _limit(trigger["rateLimit"].only("unit", "requestsPerUnit"))
    return keys


def _limit(limit: Field) -> dict[str, Any]:
    count = limit["requestsPerUnit"].count()
    if not count:
        limit["requestsPerUnit"].refuse("Argo needs at least 1 here", "correct it")
    return {"count": count, "per": _UNITS[limit["unit"].choice(_UNITS, "Second")]}


def _retry(strategy: Field, notes: Notes) -> dict[str, Any]:
    strategy.only("steps", "duration", "factor", "jitter")
    attempts = strategy["steps"].count() or _DEFAULT_STEPS
    delay = longest = max(_seconds(strategy["duration"]), 0.001)
    factor = _factor(strategy["factor"])
    if factor > 1:
        for _ in range(min(attempts - 2, 1000)):
            longest = max(delay, min(longest * factor, _LONGEST_WAIT))
        if factor != 2:
            notes.add(strategy["factor"], "the rule's waits double, up to Argo's longest one")
    waits = {"delay": format_duration(delay), "maxDelay": format_duration(longest)}
    return {"attempts": attempts, **waits}


def _seconds(duration: Field) -> float:
    if isinstance(duration.value, int):
        return duration.count() / 1e9
    return duration.parse(parse_duration, "1s")


def _factor(factor: Field) -> float:
    try:
        return float(factor.value) if factor else 1
    except (TypeError, ValueError, OverflowError):
        factor.refuse("Argo needs a number here", "correct it")
