"""The rules of an engine, each either bound to its resource and running, or waiting for it."""

import logging
from collections.abc import Awaitable, Callable, Sequence

from eventrules.cluster.errors import ClusterError
from eventrules.engine.log import Complaints, log
from eventrules.engine.runner import Runner
from eventrules.engine.services import Services
from eventrules.errors import EventrulesError
from eventrules.language.rules.rule import Rule
from eventrules.planning.matching import Matcher
from eventrules.planning.resources import Resource


class Roster:
    def __init__(
        self, services: Services, complaints: Complaints, new_runner: Callable[[Matcher], Runner]
    ) -> None:
        self.rules: dict[str, Rule] = {}
        self.runners: dict[str, Runner] = {}
        self.waiting: dict[str, str] = {}  # By rule, why it has no watch.
        self._services = services
        self._complaints = complaints
        self._new_runner = new_runner
        # Stopped, but keeping what they really did: their rule is a dry run now, or is unbound.
        self._resting: dict[str, Runner] = {}
        self._finishing: list[Runner] = []

    @property
    def has_workers(self) -> bool:
        runners = (*self.runners.values(), *self._resting.values(), *self._finishing)
        return any(runner.workers for runner in runners)

    def replace(self, rules: Sequence[Rule]) -> None:
        """From this moment, no turn begins under a rule that was removed or edited."""
        old = self.rules
        self.rules = {r.name: old[r.name] if old.get(r.name) == r else r for r in rules}
        for name, before in old.items():
            rule, runner = self.rules.get(name), self.runners.get(name)
            if rule is None:
                self._rest(name)
                self._retire(self._resting.pop(name, None))
                self.waiting.pop(name, None)
                self._complaints.clear(name)
            elif runner is None or rule is before:
                continue
            elif rule.watch.resource == before.watch.resource and name not in self.waiting:
                self._bind(rule, runner.tracker.matcher.resource)
            else:
                self._rest(name)

    async def bind_all(self, resolve: Callable[[str], Awaitable[Resource]]) -> None:
        """Finds the resource of each rule that is new, changed or waiting."""
        outage: ClusterError | None = None
        for rule in list(self.rules.values()):
            if rule.name in self.runners and rule.name not in self.waiting:
                continue
            found: Resource | EventrulesError
            try:
                found = outage or await resolve(rule.watch.resource)
            except EventrulesError as error:
                found = error
            if self.rules.get(rule.name) is not rule:
                continue  # A reload came meanwhile.
            if isinstance(found, Resource):
                self._bind(rule, found)
            else:
                self._wait(rule, found)
                outage = found if isinstance(found, ClusterError) else None

    def stop(self) -> None:
        for runner in self.runners.values():
            runner.stop()

    def _bind(self, rule: Rule, resource: Resource) -> None:
        settings = self._services.settings
        try:
            matcher = Matcher(rule, resource, settings.started, settings.namespaces)
        except EventrulesError as error:
            self._rest(rule.name)
            self._wait(rule, error)
            return
        _note_narrowing(matcher, is_narrowed=bool(settings.namespaces))
        self.runners[rule.name] = self._runner_for(matcher)
        self._complaints.clear(rule.name)
        if self.waiting.pop(rule.name, None):
            log(logging.INFO, "rule no longer waits", rule=rule.name)

    def _runner_for(self, matcher: Matcher) -> Runner:
        name = matcher.rule.name
        if (runner := self.runners.get(name)) and _can_take_over(runner, matcher):
            runner.replace(matcher)
            return runner
        self._rest(name)
        if (runner := self._resting.get(name)) and _can_take_over(runner, matcher):
            self._resting.pop(name).resume(matcher)
            return runner
        return self._new_runner(matcher)

    def _wait(self, rule: Rule, error: EventrulesError) -> None:
        name, complain = rule.name, self._complaints.add
        text = self.waiting[name] = str(error)
        if isinstance(error, ClusterError):
            complain(name, logging.ERROR, "cannot use the cluster", text)
        elif self._services.once:
            complain(name, logging.ERROR, "rule cannot run", text, rule=name)
        else:
            complain(name, logging.WARNING, "rule is waiting", text, rule=name)

    def _rest(self, name: str) -> None:
        runner = self.runners.pop(name, None)
        if runner is None or runner.tracker.matcher.rule.dry_run:
            self._retire(runner)  # What a dry run remembers was never done.
        else:
            runner.stop()
            self._retire(self._resting.get(name))
            self._resting[name] = runner

    def _retire(self, runner: Runner | None) -> None:
        if runner is not None:
            runner.retire()
            self._finishing = [each for each in (*self._finishing, runner) if each.workers]


def _can_take_over(runner: Runner, matcher: Matcher) -> bool:
    old = runner.tracker.matcher
    return str(old.resource) == str(matcher.resource) and old.rule.dry_run == matcher.rule.dry_run


def _note_narrowing(matcher: Matcher, *, is_narrowed: bool) -> None:
    name = matcher.rule.name
    if matcher.namespaces == frozenset():
        log(logging.INFO, "rule is idle: -n leaves none of its namespaces", rule=name)
    elif is_narrowed and matcher.namespaces is None:
        log(logging.INFO, "-n does not narrow this rule: its resource has no namespaces", rule=name)
