"""Loads the rules again when their files change, or on request. All of them, or none.

A reload that fails can still turn a dry run on, so that a typo never keeps a harmful rule going.
"""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, TypeVar

import anyio

from eventrules.analysis import loading
from eventrules.analysis.guesses import resolve_offline
from eventrules.analysis.warnings import warnings_for
from eventrules.language.problems import Position, Problem
from eventrules.language.rules.loader import find_dry_runs
from eventrules.language.rules.rule import Rule
from eventrules.log import log
from eventrules.service.rule_files import Contents, log_problems, log_warnings, read_contents

T = TypeVar("T")

# A change counts once two looks in a row agree, so that a save in progress is not loaded.
POLL_SECONDS = 1.0
# `generate > rules.yaml` leaves the file empty for as long as the command takes.
EMPTIED_FILE_POLLS = 10
# However large the folders, looking at them takes no more of our time than this.
_POLLING_SHARE = 0.05


class _Loaded(NamedTuple):
    rules: list[Rule]
    problems: list[Problem]
    dry_runs: set[str]  # Looked for only if there are problems.
    warnings: list[Problem]  # Looked for only if there are none.


class Reloader:
    """`rules` is the last good set, with the dry runs that failed reloads have turned on since.

    Bad rules at the start raise InvalidInput.
    """

    def __init__(self, paths: Sequence[Path], poll_seconds: float = POLL_SECONDS) -> None:
        self._paths = paths
        self._poll_seconds = poll_seconds
        self._tried = read_contents(paths)  # Before loading, so that no edit falls in between.
        self._requested = asyncio.Event()
        self.rules = loading.load(paths)
        log_warnings(_warnings(self.rules))
        self.done = 0
        self.failed = 0
        self.is_failing = False

    def request(self) -> None:
        if self._tried.has_pipe:
            log(logging.WARNING, "rules from a pipe cannot be reloaded")
        self._requested.set()

    async def run(self, use: Callable[[Sequence[Rule]], None]) -> None:
        if self._tried.has_pipe:
            return
        while True:
            contents = await self._next_change()
            rules, problems, dry_runs, warnings = await _in_thread(self._load)
            # Otherwise they may be half of one version and half of the next.
            if await self._look() == contents:
                self._tried = contents
                if problems:
                    self._refuse(problems)
                    if self._force_dry_runs(dry_runs):
                        use(self.rules)
                else:
                    log_warnings(warnings)
                    self._accept(rules)
                    use(rules)

    async def _next_change(self) -> Contents:
        last, agreeing, pause = self._tried, 0, self._poll_seconds
        while True:
            with anyio.move_on_after(pause):
                await self._requested.wait()
            requested = self._requested.is_set()
            self._requested.clear()
            began = time.monotonic()
            contents = await self._look()
            agreeing = agreeing + 1 if contents == last else 0
            needed = EMPTIED_FILE_POLLS if contents.empties_a_file_of(self._tried) else 1
            is_new = contents != self._tried
            if not contents.has_pipe and (requested or (is_new and agreeing >= needed)):
                return contents
            last = contents
            least_pause = 0.0 if is_new else (time.monotonic() - began) / _POLLING_SHARE
            pause = min(max(self._poll_seconds, least_pause), self._poll_seconds * 10)

    async def _look(self) -> Contents:
        return await _in_thread(lambda: read_contents(self._paths))

    def _load(self) -> _Loaded:
        try:
            rules, problems = loading.read(self._paths)
            if problems:
                return _Loaded(rules, problems, find_dry_runs(self._paths), [])
            return _Loaded(rules, [], set(), _warnings(rules))
        except Exception as error:  # No file may end the work on the rules that are running.
            cause = f"internal error: {type(error).__name__}"
            return _Loaded([], [Problem(Position(str(self._paths[0])), cause)], set(), [])

    def _refuse(self, problems: Sequence[Problem]) -> None:
        self.failed += 1
        self.is_failing = True
        log_problems(problems)
        log(logging.ERROR, "reload failed; the last good rules keep running", rules=len(self.rules))

    def _force_dry_runs(self, names: set[str]) -> bool:
        """Returns whether that changed a rule."""
        forced = {
            rule.name: replace(rule, dry_run=True, digest="")  # No file holds this version.
            for rule in self.rules
            # An ADMIT rule's policy would go on acting.
            if rule.name in names and not (rule.dry_run or rule.watch.at_creation)
        }
        self.rules = [forced.get(rule.name, rule) for rule in self.rules]
        for name in forced:
            log(logging.WARNING, "dryRun is turned on, though the reload failed", rule=name)
        return bool(forced)

    def _accept(self, rules: list[Rule]) -> None:
        old, new = ({rule.name: rule for rule in each} for each in (self.rules, rules))
        self.rules = rules
        self.done += 1
        self.is_failing = False
        log(
            logging.INFO,
            "rules reloaded",
            rules=len(rules),
            added=",".join(name for name in new if name not in old),
            changed=",".join(name for name in new if name in old and old[name] != new[name]),
            removed=",".join(name for name in old if name not in new),
        )


def _warnings(rules: Sequence[Rule]) -> list[Problem]:
    """Those of `check`, except of unknown resources: the engine asks the cluster about these."""
    resolved = resolve_offline(rules)
    return [warning for rule in rules for warning in warnings_for(rule, resolved)]


async def _in_thread(job: Callable[[], T]) -> T:
    """Neither a large rule set nor a hung file system may hold up events, the Lease or an exit."""
    return await anyio.to_thread.run_sync(job, abandon_on_cancel=True)
