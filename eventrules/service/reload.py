"""Loads the rules again when their files change, or on request. All of them, or none.

A dry run is turned on even if the reload fails or is slow, so that neither a typo nor a busy
engine keeps a harmful rule going.
"""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import anyio

from eventrules.analysis import loading
from eventrules.analysis.guesses import resolve_offline
from eventrules.analysis.warnings import warnings_for
from eventrules.language.problems import Position, Problem
from eventrules.language.rules.rule import Rule
from eventrules.log import log
from eventrules.service.rule_files import Contents, log_problems, log_warnings, read_contents
from eventrules.service.threads import in_thread

UseRules = Callable[[Sequence[Rule]], None]

# A change counts once two looks in a row agree, so that a save in progress is not loaded.
POLL_SECONDS = 1.0
# `generate > rules.yaml` leaves the file empty for as long as the command takes.
EMPTIED_FILE_POLLS = 10
# A dry run waits so long for the reload, which may bring an edit of the rule for it to show.
_DRY_RUN_POLLS = 1.5
# However large the folders, looking at them takes no more of a CPU than this.
_POLLING_SHARE = 0.05


class _Loaded(NamedTuple):
    rules: list[Rule]
    problems: list[Problem]
    warnings: list[Problem]  # Looked for only if there are no problems.


class Reloader:
    """`rules` is the last good set, with the dry runs that the files have turned on since.

    Bad rules at the start raise InvalidInput.
    """

    def __init__(self, paths: Sequence[Path], poll_seconds: float = POLL_SECONDS) -> None:
        self._paths = paths
        self._poll_seconds = poll_seconds
        self._tried = read_contents(paths)  # Before loading, so that no edit falls in between.
        self._seen = self._tried  # At the last look.
        self._look_seconds = 0.0  # The CPU time that it took.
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

    async def run(self, use: UseRules) -> None:
        if self._tried.has_pipe:
            return
        while True:
            contents = await self._next_change(use)
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._keep_looking, use)
                rules, problems, warnings = await in_thread(self._load)
                tasks.cancel_scope.cancel()
            # Otherwise they may be half of one version and half of the next.
            if await self._look(use) == contents:
                self._tried = contents
                if problems:
                    self._refuse(problems)
                    self._force_dry_runs(use)
                else:
                    log_warnings(warnings)
                    self._accept(rules)
                    use(rules)

    async def _next_change(self, use: UseRules) -> Contents:
        last, agreeing, pause = self._tried, 0, self._poll_seconds
        while True:
            with anyio.move_on_after(pause):
                await self._requested.wait()
            requested = self._requested.is_set()
            self._requested.clear()
            contents = await self._look(use)
            agreeing = agreeing + 1 if contents == last else 0
            needed = EMPTIED_FILE_POLLS if contents.empties_a_file_of(self._tried) else 1
            is_new = contents != self._tried or self._is_ahead_of_reload()
            if not contents.has_pipe and (requested or (is_new and agreeing >= needed)):
                return contents
            last = contents
            least_pause = 0.0 if is_new else self._look_seconds / _POLLING_SHARE
            pause = min(max(self._poll_seconds, least_pause), self._poll_seconds * 10)

    async def _keep_looking(self, use: UseRules) -> None:
        """For dry runs. Hundreds of rules take long to load on a busy machine."""
        while True:
            await asyncio.sleep(self._poll_seconds)
            await self._look(use)

    async def _look(self, use: UseRules) -> Contents:
        """A dry run that it finds is turned on soon, whatever becomes of the reload."""
        loop = asyncio.get_running_loop()
        latest = loop.time() + self._poll_seconds * _DRY_RUN_POLLS
        self._seen, self._look_seconds = await in_thread(self._read)
        if self._awaiting_dry_run():
            loop.call_at(latest, self._force_dry_runs, use)
        return self._seen

    def _read(self) -> tuple[Contents, float]:
        """With its CPU time. The time on the clock would slow the polls down on a busy machine."""
        began = time.thread_time()
        return read_contents(self._paths, self._seen), time.thread_time() - began

    def _load(self) -> _Loaded:
        try:
            rules, problems = loading.read(self._paths)
            return _Loaded(rules, problems, [] if problems else _warnings(rules))
        except Exception as error:  # No file may end the work on the rules that are running.
            cause = f"internal error: {type(error).__name__}"
            return _Loaded([], [Problem(Position(str(self._paths[0])), cause)], [])

    def _refuse(self, problems: Sequence[Problem]) -> None:
        self.failed += 1
        self.is_failing = True
        log_problems(problems)
        log(logging.ERROR, "reload failed; the last good rules keep running", rules=len(self.rules))

    def _awaiting_dry_run(self) -> list[Rule]:
        """The rules that act, though the files say `dryRun`. An ADMIT rule's policy would go on."""
        names = self._seen.dry_runs
        named = (rule for rule in self.rules if rule.name in names)
        return [rule for rule in named if not (rule.dry_run or rule.watch.at_creation)]

    def _force_dry_runs(self, use: UseRules) -> None:
        forced = {
            rule.name: replace(rule, dry_run=True, digest="")  # No file holds this version.
            for rule in self._awaiting_dry_run()
        }
        for name in forced:
            log(
                logging.WARNING, "dryRun is turned on, though the rules are not reloaded", rule=name
            )
        if forced:
            self.rules = [forced.get(rule.name, rule) for rule in self.rules]
            use(self.rules)

    def _is_ahead_of_reload(self) -> bool:
        """Whether a forced dry run awaits a reload, even of files that are as they were before."""
        return not self.is_failing and not all(rule.digest for rule in self.rules)

    def _accept(self, rules: list[Rule]) -> None:
        old, new = ({rule.name: rule for rule in each} for each in (self.rules, rules))
        kept = {name for name in old if old[name].digest and old[name] == new.get(name)}
        self.rules = rules
        self.done += 1
        self.is_failing = False
        log(
            logging.INFO,
            "rules reloaded",
            rules=len(rules),
            added=",".join(name for name in new if name not in old),
            changed=",".join(name for name in new if name in old and name not in kept),
            removed=",".join(name for name in old if name not in new),
        )


def _warnings(rules: Sequence[Rule]) -> list[Problem]:
    """Those of `check`, except of unknown resources: the engine asks the cluster about these."""
    resolved = resolve_offline(rules)
    return [warning for rule in rules for warning in warnings_for(rule, resolved)]
