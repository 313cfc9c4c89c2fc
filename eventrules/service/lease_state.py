"""The Lease's annotations: the state that the leader saves, and the pauses that people set.

The state is stored data. tests/upgrade/states/README.md describes its format.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, repeat, zip_longest
from typing import TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from eventrules.cluster.leases import Lease
from eventrules.engine.checkpoints.format import (
    Bucket,
    Checkpoint,
    Count,
    Mark,
    SavedFiring,
    SavedTicks,
    UnixTime,
    UsedByValue,
)
from eventrules.engine.observer import State
from eventrules.errors import EventrulesError
from eventrules.kube.objects import is_older

T = TypeVar("T")

STATE = "eventrules.io/state"
PAUSE_PREFIX = "paused.eventrules.io/"
FORMAT = 1
ADMISSION = "admission"  # The state of an ADMIT rule, which the engine passes over.

_MAX_BYTES = 63 * 1024
# Less than all, so that a rule with thousands of unfinished events can still say what is wrong.
_MAX_MARK_BYTES = 56 * 1024
_OMITTED_RULES_BYTES = len(',"omittedRules":1000000')
_MARK_KEYS_BYTES = len(',"objects":[],"omitted":1000000')
_VALUES_KEY_BYTES = len(',"usedBy":{}')
_LIST_KEY_BYTES = len(',"firings":[]')
_ERROR_BYTES = 2 * 1024  # What the values of `limit.by` leave free, for a few errors.


class Loss(Struct, frozen=True):
    """Events of one rule that will never fire, or never finish."""

    events: Count  # A gap of unknown size counts as one.
    at: UnixTime  # Of the latest.
    reason: str


class SavedSource(Struct, frozen=True, omit_defaults=True, rename="camel"):
    """Where the deliveries of a rule with no object come from, and how many wait for it."""

    path: str = ""
    schedule: str = ""
    next_tick: UnixTime = 0
    waiting: Count = 0
    oldest_seconds: Count = 0  # By the leader's clock, since the reader's may be wrong.


class SavedInbox(Struct, frozen=True, omit_defaults=True, rename="camel"):
    """The deliveries that all replicas have stored, and the bounds on them."""

    deliveries: Count = 0
    bytes: Count = 0
    max_deliveries: Count = 0
    max_bytes: Count = 0
    waiting: Count = 0
    waiting_bytes: Count = 0
    unclaimed: dict[str, Count] = {}  # Those that wait, by rule that is missing or a dry run.
    expired: Count = 0  # Unclaimed ones that this process has given up.


class SavedRule(Struct, frozen=True, omit_defaults=True, rename="camel"):
    """What `status` shows of a rule, and what the next leader needs of it."""

    digest: str
    state: str  # A value of `observer.State`, or ADMISSION.
    dry_run: bool = False
    matches: int = 0
    failing: int = 0
    last_error: str = ""
    lost: Loss | None = None
    used: tuple[Bucket, ...] = ()
    replay: tuple[Checkpoint, ...] = ()
    used_by: UsedByValue = {}
    firings: tuple[SavedFiring, ...] = ()
    omitted_firings: Count = 0  # Those that are lost, since they found no room.
    ticks: SavedTicks | None = None
    marks: tuple[str, ...] = ()
    paused: bool = False
    source: SavedSource | None = None

    @property
    def at_creation(self) -> bool:
        return self.state == ADMISSION

    @property
    def is_at_work(self) -> bool:
        return self.state in (State.WATCHING, ADMISSION)


class SavedState(Struct, frozen=True, omit_defaults=True, rename="camel"):
    """What the leader writes to the Lease with each renewal."""

    format: int
    term: int
    leader: str
    version: str
    rules: dict[str, SavedRule]
    omitted_rules: int = 0  # Rules for which there was no room.
    reload_failing: bool = False
    void: str = ""  # Why this leader could not use the state that it found.
    inbox: SavedInbox | None = None
    answers: dict[int, Count] = {}  # To the requests that came to this process, by status.


class VoidState(EventrulesError):
    """The Lease has a state, which says nothing about its present or last leader."""


class _Numbered(Struct):
    format: int


_SavedRules = dict[str, SavedRule]
_Marks = dict[tuple[str, str], list[Mark]]  # By rule, and by its checkpoint's `watch`.


def read_state(lease: Lease) -> SavedState | None:
    """None if the Lease has none. Raises VoidState."""
    text = lease.annotations.get(STATE)
    if text is None:
        return None
    try:
        if (number := msgspec.json.decode(text, type=_Numbered).format) != FORMAT:
            raise VoidState(f"the saved state has format {number}, and this version reads {FORMAT}")
        state = msgspec.json.decode(text, type=SavedState)
    except (ValueError, RecursionError, msgspec.MsgspecError) as error:
        raise VoidState(f"the saved state cannot be read: {error}") from None
    if state.term != lease.spec.transitions or lease.spec.holder not in ("", state.leader):
        raise VoidState("the saved state is out of date: a leader that saves none came after it")
    return state


def paused_rules(annotations: Mapping[str, str]) -> frozenset[str]:
    """The annotation's value does not matter."""
    keys = (key for key in annotations if key.startswith(PAUSE_PREFIX))
    return frozenset(key.removeprefix(PAUSE_PREFIX) for key in keys)


def encode_state(state: SavedState) -> str:
    """Makes it fit its bound. Each part gets the room that those before it have left.

    The rules come first. Then come marks, progress marks, firings that have done a step, the values
    of `limit.by`, errors, sources, and last the other firings. Before any marks or values go, the
    limits' buckets merge, which only rounds up further.
    """
    room = _MAX_BYTES - _size(replace(state, rules={})) - _OMITTED_RULES_BYTES
    rules = {
        name: _with_firings(
            replace(rule, last_error="", used_by={}, marks=(), source=None), rule, ()
        )
        for name, rule in state.rules.items()
    }
    marks = _choose_marks(rules, _MAX_MARK_BYTES)
    if _size(_with_marks(rules, marks)) > room:
        rules = {name: _coarser(rule) for name, rule in rules.items()}
        rules = _rules_that_fit(rules, state.rules, room)
        marks = _choose_marks(rules, min(_MAX_MARK_BYTES, room - _size(_with_marks(rules, {}))))
    rules = _with_marks(rules, marks)
    rules |= _digests_that_fit(rules, state.rules, room - _size(rules))
    rules |= _firings_that_fit(rules, state.rules, room - _size(rules), is_midway=True)
    rules |= _values_that_fit(rules, state.rules, room - _size(rules) - _ERROR_BYTES)
    rules |= _errors_that_fit(rules, state.rules, room - _size(rules))
    rules |= _sources_that_fit(rules, state.rules, room - _size(rules))
    rules |= _firings_that_fit(rules, state.rules, room - _size(rules), is_midway=False)
    omitted = state.omitted_rules + len(state.rules) - len(rules)
    fitted = replace(state, rules=rules, omitted_rules=omitted)
    return msgspec.json.encode(fitted).decode()


def _choose_marks(rules: _SavedRules, room: int) -> _Marks:
    """The checkpoints take turns. Each starts with its newest, which the history keeps longest."""
    queues = [
        [((name, each.watch), mark) for mark in sorted(each.objects, key=lambda m: -int(m.done))]
        for name, rule in rules.items()
        for each in rule.replay
    ]
    chosen: _Marks = {}
    for one_of_each in zip_longest(*filter(None, queues)):
        for owner, mark in filter(None, one_of_each):
            room -= _size(mark) + 1 + (0 if owner in chosen else _MARK_KEYS_BYTES)
            if room < 0:
                return chosen
            chosen.setdefault(owner, []).append(mark)
    return chosen


def _with_marks(rules: _SavedRules, marks: _Marks) -> _SavedRules:
    def replay(name: str) -> tuple[Checkpoint, ...]:
        return tuple(_keeping(c, marks.get((name, c.watch), [])) for c in rules[name].replay)

    return {name: replace(rule, replay=replay(name)) for name, rule in rules.items()}


def _keeping(checkpoint: Checkpoint, kept: list[Mark]) -> Checkpoint:
    def unfinished(marks: Iterable[Mark]) -> int:
        return sum(is_older(mark.done, checkpoint.version_in(mark.namespace)) for mark in marks)

    omitted = checkpoint.omitted + unfinished(checkpoint.objects) - unfinished(kept)
    return replace(checkpoint, objects=tuple(kept), omitted=omitted)


def _coarser(rule: SavedRule) -> SavedRule:
    """A tick that is unfinished is then owed to all objects."""
    ticks = rule.ticks
    if ticks and ticks.unfinished:
        ticks = SavedTicks(min(ticks.owed, ticks.begun), ticks.begun, seen=ticks.seen)
    return replace(rule, used=_merged(rule.used), ticks=ticks)


def _merged(used: tuple[Bucket, ...]) -> tuple[Bucket, ...]:
    if len(used) < 2:
        return used
    times, counts = zip(*used, strict=True)
    return ((max(times), sum(counts)),)


def _rules_that_fit(rules: _SavedRules, whole: _SavedRules, room: int) -> _SavedRules:
    """Those that the next leader needs come first, and then those in trouble."""
    bare = _with_marks(rules, {})

    def dispensability(name: str) -> tuple[bool, bool, bool]:
        rule = whole[name]
        has_used = bool(rule.used or rule.used_by)
        return (
            not has_used,
            not (rule.replay or rule.firings or rule.ticks),
            rule.is_at_work and not rule.failing,
        )

    kept = set()
    for name in sorted(rules, key=dispensability):
        room -= _size({name: bare[name]})
        if room >= 0:
            kept.add(name)
    return {name: rule for name, rule in rules.items() if name in kept}


def _digests_that_fit(rules: _SavedRules, whole: _SavedRules, room: int) -> _SavedRules:
    """Of progress marks. They leave half of the room to the firings, if those want it."""
    wanted = {name: whole[name].marks for name in rules if whole[name].marks}
    room -= min(room // 2, sum(_size(f) for name in rules for f in whole[name].firings if f.needed))
    kept = _in_turns(wanted, room)
    return {name: replace(rules[name], marks=tuple(each)) for name, each in kept.items()}


def _in_turns(wanted: Mapping[str, Sequence[T]], room: int) -> dict[str, list[T]]:
    """As many of each rule's entries as fit, for a list of their own."""
    room -= _LIST_KEY_BYTES * len(wanted)
    kept: dict[str, list[T]] = {name: [] for name in wanted}
    turns = zip_longest(*(zip(repeat(name), each) for name, each in wanted.items()))
    for name, entry in filter(None, chain.from_iterable(turns)):
        room -= _size(entry) + 1
        if room < 0:
            break
        kept[name].append(entry)
    return kept


def _firings_that_fit(
    rules: _SavedRules, whole: _SavedRules, room: int, *, is_midway: bool
) -> _SavedRules:
    """Adds those that are midway, or the others. The rules take turns."""
    wanted = {
        name: [each for each in whole[name].firings if each.is_midway == is_midway]
        for name in rules
        if whole[name].firings
    }
    return {
        name: _with_firings(rules[name], whole[name], [*rules[name].firings, *kept])
        for name, kept in _in_turns(wanted, room).items()
    }


def _with_firings(rule: SavedRule, whole: SavedRule, kept: Sequence[SavedFiring]) -> SavedRule:
    needed = sum(each.needed for each in whole.firings) - sum(each.needed for each in kept)
    return replace(rule, firings=tuple(kept), omitted_firings=whole.omitted_firings + needed)


def _values_that_fit(rules: _SavedRules, whole: _SavedRules, room: int) -> _SavedRules:
    """The rules take turns."""
    values = {name: whole[name].used_by for name in rules if whole[name].used_by}
    room -= _VALUES_KEY_BYTES * len(values)
    if _size(list(values.values())) > room:
        turns = zip_longest(*(zip(repeat(name), each.items()) for name, each in values.items()))
        values = {name: {} for name in values}
        for name, (value, used) in filter(None, chain.from_iterable(turns)):
            entry = {value: _merged(used)}
            room -= _size(entry) - 1  # A comma in place of the braces.
            if room < 0:
                break
            values[name] |= entry
    return {name: replace(rules[name], used_by=kept) for name, kept in values.items()}


def _errors_that_fit(rules: _SavedRules, whole: _SavedRules, room: int) -> _SavedRules:
    restored = {}
    for name in sorted(rules, key=lambda name: not rules[name].failing):
        if error := whole[name].last_error:
            room -= _size({"lastError": error})
            if room >= 0:
                restored[name] = replace(rules[name], last_error=error)
    return restored


def _sources_that_fit(rules: _SavedRules, whole: _SavedRules, room: int) -> _SavedRules:
    """Those with the most deliveries waiting come first."""
    sources = {name: source for name in rules if (source := whole[name].source)}
    restored = {}
    for name in sorted(sources, key=lambda name: -sources[name].waiting):
        room -= _size({"source": sources[name]})
        if room >= 0:
            restored[name] = replace(rules[name], source=sources[name])
    return restored


def _size(value: object) -> int:
    return len(msgspec.json.encode(value))
