"""The rules of an engine, each bound to its resource and running, waiting for it, or paused."""

import logging
from collections.abc import Awaitable, Callable, Mapping, Sequence

from eventrules.cluster.errors import ClusterError
from eventrules.engine.checkpoint import Handover
from eventrules.engine.controller import Controller
from eventrules.engine.log import Complaints, log
from eventrules.engine.services import Services
from eventrules.errors import EventrulesError
from eventrules.language.rules.rule import Rule
from eventrules.planning.matching import Matcher
from eventrules.planning.resources import Resource


class Roster:
    def __init__(
        self,
        services: Services,
        complaints: Complaints,
        new_controller: Callable[[Matcher], Controller],
        inherited: Mapping[str, Handover],
    ) -> None:
        self.rules: dict[str, Rule] = {}
        self.digests: dict[str, str] = {}  # Equal rules may have been written in different ways.
        self.controllers: dict[str, Controller] = {}
        self.waiting: dict[str, str] = {}  # By rule, why it has no watch.
        self.paused: frozenset[str] = frozenset()
        self._inherited = dict(inherited)  # From the last leader, until a controller takes it.
        self._services = services
        self._complaints = complaints
        self._new_controller = new_controller
        # Stopped, but keeping what they really did: their rule is a dry run now, paused or unbound.
        self._resting: dict[str, Controller] = {}
        self._finishing: list[Controller] = []

    @property
    def has_tasks(self) -> bool:
        return any(controller.has_tasks for controller in self._all())

    def bound(self) -> list[Controller]:
        return [each for name, each in self.controllers.items() if name not in self.waiting]

    def is_halted(self, name: str) -> bool:
        """Whether the rule is paused, and its last request has ended."""
        return name in self.paused and not any(each.has_tasks for each in self._all_of(name))

    def handover(self, name: str) -> Handover:
        """A rule that is paused or a dry run keeps what its limit has used, and replays nothing."""
        if name in self._inherited:
            return self._inherited[name]
        if (controller := self.controllers.get(name)) and not controller.matcher.rule.dry_run:
            return controller.handover()
        resting = self._resting.get(name)
        return Handover(used=resting.limit_used() if resting else ())

    def lose_resource(self, name: str, why: str) -> None:
        if name in self.rules and name not in self.paused:
            self.waiting[name] = why

    def pause(self, names: frozenset[str]) -> None:
        """From this moment these rules, and no others, are paused."""
        before, self.paused = self.paused, names
        for name in sorted(names - before):
            waiting, _ = self.controllers[name].count() if name in self.controllers else (0, 0)
            for controller in self._all_of(name):
                controller.halt()
            self._rest(name)
            self.waiting.pop(name, None)
            self._complaints.clear(name)
            if name in self.rules:
                log(logging.WARNING, "rule paused", rule=name, unfinished=waiting)
        for name in sorted((before - names) & self.rules.keys()):
            log(logging.INFO, "rule resumed", rule=name)
        self._void_inherited()

    def replace(self, rules: Sequence[Rule]) -> None:
        """From this moment, no task begins under a rule that was removed or edited."""
        old = self.rules
        self.rules = {r.name: old[r.name] if old.get(r.name) == r else r for r in rules}
        self.digests = {rule.name: rule.digest for rule in rules}
        for name, before in old.items():
            rule, controller = self.rules.get(name), self.controllers.get(name)
            if rule is None:
                self._rest(name)
                self._retire(self._resting.pop(name, None))
                self.waiting.pop(name, None)
                self._complaints.clear(name)
            elif controller is None or rule is before:
                continue
            elif rule.watch.resource == before.watch.resource and name not in self.waiting:
                self._bind(rule, controller.matcher.resource)
            else:
                self._rest(name)
        self._void_inherited()

    async def bind_all(self, resolve: Callable[[str], Awaitable[Resource]]) -> None:
        """Finds the resource of each rule that is new, changed or waiting."""
        outage: ClusterError | None = None
        for rule in list(self.rules.values()):
            is_bound = rule.name in self.controllers and rule.name not in self.waiting
            if is_bound or rule.name in self.paused:
                continue
            found: Resource | EventrulesError
            try:
                found = outage or await resolve(rule.watch.resource)
            except EventrulesError as error:
                found = error
            if self.rules.get(rule.name) is not rule or rule.name in self.paused:
                continue  # A reload or a pause came meanwhile.
            if isinstance(found, Resource):
                self._bind(rule, found)
            else:
                self._wait(rule, found)
                outage = found if isinstance(found, ClusterError) else None

    def stop(self) -> None:
        for controller in self.controllers.values():
            controller.stop()

    def reopen(self) -> None:
        for controller in self.controllers.values():
            controller.reopen()

    def cancel(self) -> None:
        for controller in self._all():
            controller.cancel()

    def _all(self) -> list[Controller]:
        return [*self.controllers.values(), *self._resting.values(), *self._finishing]

    def _all_of(self, name: str) -> list[Controller]:
        return [each for each in self._all() if each.matcher.rule.name == name]

    def _void_inherited(self) -> None:
        for name, handover in list(self._inherited.items()):
            if name not in self.rules:
                del self._inherited[name]
            elif name in self.paused or self.rules[name].dry_run:
                self._inherited[name] = Handover(used=handover.used)

    def _bind(self, rule: Rule, resource: Resource) -> None:
        settings = self._services.settings
        try:
            matcher = Matcher(rule, resource, settings.started, settings.namespaces)
        except EventrulesError as error:
            self._rest(rule.name)
            self._wait(rule, error)
            return
        _note_narrowing(matcher, is_narrowed=bool(settings.namespaces))
        self.controllers[rule.name] = self._controller_for(matcher)
        self._complaints.clear(rule.name)
        if self.waiting.pop(rule.name, None):
            log(logging.INFO, "rule no longer waits", rule=rule.name)

    def _controller_for(self, matcher: Matcher) -> Controller:
        name = matcher.rule.name
        if (controller := self.controllers.get(name)) and _can_take_over(controller, matcher):
            controller.replace(matcher)
            return controller
        self._rest(name)
        if (controller := self._resting.get(name)) and _can_take_over(controller, matcher):
            self._resting.pop(name).resume(matcher)
            return controller
        controller = self._new_controller(matcher)
        if name in self._inherited and not matcher.rule.dry_run:
            controller.inherit(self._inherited.pop(name))
        return controller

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
        controller = self.controllers.pop(name, None)
        if controller is None or controller.matcher.rule.dry_run:
            self._retire(controller)  # What a dry run remembers was never done.
        else:
            controller.stop()
            self._retire(self._resting.get(name))
            self._resting[name] = controller

    def _retire(self, controller: Controller | None) -> None:
        if controller is not None:
            controller.retire()
            self._finishing = [each for each in (*self._finishing, controller) if each.has_tasks]


def _can_take_over(controller: Controller, matcher: Matcher) -> bool:
    old = controller.matcher
    return str(old.resource) == str(matcher.resource) and old.rule.dry_run == matcher.rule.dry_run


def _note_narrowing(matcher: Matcher, *, is_narrowed: bool) -> None:
    name = matcher.rule.name
    if matcher.namespaces == frozenset():
        log(logging.INFO, "rule is idle: -n leaves none of its namespaces", rule=name)
    elif is_narrowed and matcher.namespaces is None:
        log(logging.INFO, "-n does not narrow this rule: its resource has no namespaces", rule=name)
