"""Sets or removes pauses on the Lease, and waits for the leader to obey."""

from collections.abc import Iterator, Mapping, Set
from datetime import UTC, datetime
from difflib import get_close_matches
from typing import NamedTuple

import anyio

from eventrules.analysis.admission.policies import policy_name
from eventrules.cli.remote.lease import EngineLease, NoStatus, usable_state
from eventrules.cluster.errors import Unreachable, short_line
from eventrules.cluster.leases import Lease
from eventrules.engine.observer import State
from eventrules.errors import EventrulesError
from eventrules.language.time.formats import format_timestamp
from eventrules.service.lease_state import PAUSE_PREFIX, SavedRule, SavedState, paused_rules

CONFIRM_SECONDS = 10
# A renewal spoils one try at most, so only some other writer can use these up.
WRITE_TRIES = 10
NAMES_SHOWN = 5
_IN_LOG = "The engine's log names each object."
_LOST_TICK = "a tick whose deadline passes in the pause is lost."


class Changed(NamedTuple):
    names: frozenset[str]
    still_acting: frozenset[str]  # The ADMIT rules that a pause of all rules left out.
    rules: Mapping[str, SavedRule]  # As the leader saved them when it had obeyed.


class PauseChange:
    """`names` is None for all rules."""

    def __init__(self, engine: EngineLease, names: frozenset[str] | None, *, paused: bool) -> None:
        self._engine = engine
        self._names = names
        self._paused = paused
        self._verb = "pause" if paused else "resume"

    async def make(self) -> Changed:
        """Returns once the leader has obeyed."""
        lease, names = await self._write()
        if names:
            lease = await self._confirm(lease, names)
        pauses_all = self._paused and self._names is None
        state = usable_state(lease)
        still_acting = _at_creation(state) if pauses_all else frozenset()
        return Changed(names, still_acting, state.rules if state else {})

    async def _confirm(self, lease: Lease, names: frozenset[str]) -> Lease:
        try:
            lease, state = await self._wait_for_leader(lease, names)
        except EventrulesError as error:
            outcome = "stays set" if self._paused else "was removed"
            if self._paused and isinstance(error, NoStatus) and error.leader is None:
                outcome += ", for the next leader to obey"
            raise EventrulesError(f"{error}. The pause of {_listed(names)} {outcome}.") from None
        if undone := self._undone(lease, names):
            raise EventrulesError(
                f"someone else has just {'resumed' if self._paused else 'paused'} "
                f"{_listed(undone)}; see `eventrules status`"
            )
        # The state that we first read may not have shown them as such.
        if self._paused and self._names and (admitting := names & _at_creation(state)):
            raise EventrulesError(f"the pause stays set, but {how_to_stop(admitting)}")
        if self._paused and state.omitted_rules:
            self._check_omitted(state, names)
        return lease

    async def _write(self) -> tuple[Lease, frozenset[str]]:
        for _ in range(WRITE_TRIES):
            lease = await self._engine.read()
            state = usable_state(lease)
            if state is None and self._paused and self._names is None:
                lease, state = await self._state_for_all(lease)
            names = self._chosen(lease, state)
            annotations = self._changed(lease, names)
            if annotations == lease.annotations:
                return lease, names
            try:
                if written := await self._engine.annotate(lease, annotations):
                    return written, names
            except Unreachable as error:
                if not error.may_have_landed:
                    raise
                raise EventrulesError(
                    f"{error}. The Lease may have been changed; run the command again."
                ) from None
        raise EventrulesError(
            f"the Lease {self._engine} changed during each of {WRITE_TRIES} tries, "
            "so nothing was written; run the command again"
        )

    async def _state_for_all(self, lease: Lease) -> tuple[Lease, SavedState]:
        try:
            return await self._engine.leaders_state(lease)
        except EventrulesError as error:
            raise EventrulesError(
                f"{error}. The Lease lists no rules for --all, so nothing was paused."
            ) from None

    def _chosen(self, lease: Lease, state: SavedState | None) -> frozenset[str]:
        rules = state.rules if state else {}
        known = frozenset(rules if self._paused else rules.keys() | paused_rules(lease.annotations))
        if self._names is None:
            if self._paused:
                return known - _at_creation(state)
            still_paused = (name for name, rule in rules.items() if rule.state == State.PAUSED)
            return paused_rules(lease.annotations).union(still_paused)
        if state and not state.omitted_rules and (unknown := self._names - known):
            close = {each for name in unknown for each in get_close_matches(name, known, n=1)}
            fix = f"did you mean {_listed(close)}?" if close else "`eventrules status` lists them."
            raise EventrulesError(
                f"the engine has no rule named {_listed(unknown)}; {fix} Nothing was changed."
            )
        # A pause from before the rule became ADMIT can still be removed.
        removable = frozenset() if self._paused else paused_rules(lease.annotations)
        if admitting := (self._names & _at_creation(state)) - removable:
            raise EventrulesError(f"nothing was changed: {how_to_stop(admitting)}")
        return self._names

    def _changed(self, lease: Lease, names: Set[str]) -> dict[str, str]:
        keys = {PAUSE_PREFIX + name for name in names}
        if self._paused:
            return {**dict.fromkeys(keys, format_timestamp(datetime.now(UTC))), **lease.annotations}
        return {key: value for key, value in lease.annotations.items() if key not in keys}

    async def _wait_for_leader(
        self, written: Lease, names: frozenset[str]
    ) -> tuple[Lease, SavedState]:
        """Only a state that was saved after `written` counts: an older one may be out of date."""
        lease, late = written, names
        with anyio.move_on_after(CONFIRM_SECONDS):
            lease, _ = await self._engine.leaders_state(written)
            while True:
                if lease.spec != written.spec and (state := usable_state(lease)):
                    late = self._unconfirmed(state, names)
                    if not late or self._undone(lease, names):
                        return lease, state
                lease = await self._engine.next_renewal(lease)
        leader = f"the leader {short_line(lease.spec.holder, 100)}"
        if lease.spec == written.spec:
            cause = f"no renewal of the Lease by {leader} was seen within {CONFIRM_SECONDS} s"
        else:
            cause = f"{leader} did not {self._verb} {_listed(late)} within {CONFIRM_SECONDS} s"
        raise EventrulesError(f"{cause}; check its log, and `eventrules status`")

    def _undone(self, lease: Lease, names: frozenset[str]) -> frozenset[str]:
        pauses = paused_rules(lease.annotations)
        return names - pauses if self._paused else names & pauses

    def _unconfirmed(self, state: SavedState, names: frozenset[str]) -> frozenset[str]:
        running = (names & state.rules.keys()) - _at_creation(state)
        return frozenset(
            n for n in running if (state.rules[n].state == State.PAUSED) != self._paused
        )

    def _check_omitted(self, state: SavedState, names: frozenset[str]) -> None:
        cause = f"the Lease has no room to list {state.omitted_rules:,} of the rules"
        if self._names is None:
            raise EventrulesError(f"{cause}, so --all paused only the others; pause those by name")
        if unseen := names - state.rules.keys():
            raise EventrulesError(
                f"{cause}, so it does not show whether {_listed(unseen)} obeyed; "
                "check the leader's log. The pause stays set."
            )


def what_is_lost(changed: Changed, *, paused: bool) -> Iterator[str]:
    """A line for each rule that does not simply catch up."""
    for name in sorted(changed.names & changed.rules.keys()):
        rule = changed.rules[name]
        source = None if rule.dry_run else rule.source
        if rule.replay and paused:
            yield f"{name}: its UPDATE and DELETE events are lost until you resume it. {_IN_LOG}"
        elif rule.replay:
            count = f" It has lost {rule.lost.events:,} in the last 24 h." if rule.lost else ""
            yield f"{name}: the pause's UPDATE and DELETE events are lost.{count} {_IN_LOG}"
        elif rule.ticks:
            yield f"{name}: {_LOST_TICK} {_IN_LOG}"
        elif source and source.schedule:
            yield f"{name}: {_LOST_TICK} The engine's log says which."
        elif source and paused:
            full = f"If they fill half the inbox, {short_line(source.path, 200)} answers 503."
            yield f"{name}: its requests wait until you resume it. {full}"


def how_to_stop(names: Set[str]) -> str:
    """For ADMIT rules. The command comes last, to be copied."""
    bindings = " ".join(policy_name(short_line(name, 63)) for name in sorted(names))
    rules, them = ("rule", "it") if len(names) == 1 else ("rules", "them")
    return (
        f"the API server runs the ADMIT {rules} {_listed(names)}, whatever is paused. "
        f"To stop {them}: kubectl delete mutatingadmissionpolicybinding {bindings}"
    )


def _at_creation(state: SavedState | None) -> frozenset[str]:
    rules = state.rules if state else {}
    return frozenset(name for name, rule in rules.items() if rule.at_creation)


def _listed(names: Set[str]) -> str:
    shown = ", ".join(short_line(name, 63) for name in sorted(names)[:NAMES_SHOWN])
    return shown if len(names) <= NAMES_SHOWN else f"{shown} and {len(names) - NAMES_SHOWN} more"
