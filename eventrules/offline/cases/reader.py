"""Reads a test file's documents into cases. No problem quotes a value: it may be Secret data."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from enum import StrEnum
from typing import Any
from uuid import UUID

from eventrules.analysis.uses import references_in
from eventrules.errors import EventrulesError
from eventrules.kube.objects import Located, Object, Resource, uid_of
from eventrules.kube.validation.fields import field_faults, misspelt_fields
from eventrules.language.problems import MAX_PROBLEMS, InvalidInput, Problem
from eventrules.language.rules.params import Param, Params, values_in
from eventrules.language.rules.rule import Event, Rule, logs_among
from eventrules.language.schema.nodes import Node, is_whole
from eventrules.language.schema.validation import conform
from eventrules.language.text import digest
from eventrules.language.time.formats import parse_clock, parse_timestamp
from eventrules.language.yaml.manifests import object_faults
from eventrules.language.yaml.reader import Document
from eventrules.offline.cases.case import TRIED_EVENTS, Case, RuleUnderTest
from eventrules.offline.cases.request import read_request
from eventrules.offline.cases.schema import DEFAULT_NOW, NOTHING, OUTCOMES, TEST_SCHEMA
from eventrules.offline.deliveries import previewed_request, previewed_tick, webhooks_of
from eventrules.offline.saved import DEFAULT_NAMESPACE, SavedLog, SavedObjects, lacks_namespace
from eventrules.planning.deliveries import DELIVERIES, BadBody
from eventrules.planning.matcher import Matcher
from eventrules.planning.redaction import is_secret
from eventrules.planning.replies import HttpReply, Replies


class _Input(StrEnum):
    """What a case puts to its rules. The first two are keys of a case."""

    OBJECT = "object"
    REQUEST = "request"
    TICK = "tick"

    @classmethod
    def of(cls, rule: Rule) -> "_Input":
        if rule.watch.webhook:
            return cls.REQUEST
        return cls.TICK if rule.watch.is_delivered else cls.OBJECT


_WATCHES = {
    _Input.OBJECT: "watches objects",
    _Input.REQUEST: "is a webhook",
    _Input.TICK: "is a schedule with no object",
}


def read_cases(documents: Sequence[Document], load: Callable[[Params], list[Rule]]) -> list[Case]:
    """`load` gives the rules for a case's parameters."""
    cases: list[Case] = []
    problems: list[Problem] = []
    names: set[str] = set()
    rules_by_params: dict[str, list[Rule]] = {}
    for document in documents:
        tree, faults = conform(document.value, TEST_SCHEMA)
        root = Node(tree, (), faults)
        defaults = root["defaults"]
        for node in root["cases"].entries():
            if not is_whole(node.value) or (defaults.given and not is_whole(defaults.value)):
                continue
            if node["name"].value in names:
                node["name"].fail("another case has this name", "give each case its own")
            names.add(node["name"].value)
            given = _params(document, defaults) | _params(document, node)
            key = digest({name: each.value for name, each in given.items()})
            if key not in rules_by_params:
                rules_by_params[key] = load(given)
            if case := _CaseReader(node, defaults, rules_by_params[key]).read(document):
                cases.append(case)
        problems += document.problems(faults)
    if problems:
        in_order = sorted(dict.fromkeys(problems), key=lambda problem: problem.position.line)
        raise InvalidInput(in_order[:MAX_PROBLEMS])
    return cases


def _params(document: Document, case: Node) -> dict[str, Param]:
    return values_in(document, case["params"].path, case["params"].get({}))


class _CaseReader:
    def __init__(self, case: Node, defaults: Node, rules: Sequence[Rule]) -> None:
        self._case = case
        self._defaults = defaults
        self._rules = rules

    def read(self, document: Document) -> Case | None:
        known_faults = len(self._case.faults)
        expected, now, rules = self._expected(), self._now(), self._named(self._given("rule"))
        others = [self._checked(node, node.value) for node in self._given("lookups").entries()]
        given = self._input(rules) if rules else None
        event, replies = self._event(given), self._replies()
        body = self._object() if given is _Input.OBJECT else None
        old = self._old_object(body) if body else None
        if len(self._case.faults) > known_faults:
            return None
        objects = list(filter(None, [*others, body]))
        namespace = _namespace_of(body) if body else DEFAULT_NAMESPACE
        logs = [SavedLog(**node.value) for node in self._given("logs").entries()]
        cluster = SavedObjects(objects, self._rules, namespace, logs)
        watched = cluster.place(body) if body else None
        rules = [rule for rule in rules if _Input.of(rule) is given]
        if watched:
            if event is Event.DELETE:
                cluster.remove(watched)
            rules_under_test = self._on_object(rules, cluster, watched, now)
            self._refuse_vacuous(rules_under_test, event, cluster, watched)
        elif given is _Input.REQUEST:
            rules_under_test = self._on_request(rules, now or parse_timestamp(DEFAULT_NOW))
        else:
            rules_under_test = [_on_tick(rule, now or _default_now(rule)) for rule in rules]
        self._check_spelling(rules, cluster, watched)
        return Case(
            name=self._case["name"].value,
            position=document.position(*self._case.path),
            rules_under_test=rules_under_test,
            event=event,
            old_object=cluster.place(old).object if old else None,
            cluster=cluster,
            objects=objects,
            rules=self._rules,
            replies=replies,
            expected=expected,
            involves_secrets=any(each["kind"] == "Secret" for each in objects)
            or any(is_secret(each) for rule in rules for each in _resources_of(rule, cluster))
            or any(logs_among(rule.context) for rule in rules)
            or any(map(_expects_secret, expected)),
        )

    def _input(self, rules: Sequence[Rule]) -> _Input | None:
        """The case's own counts. A default counts only if one of the rules can take it."""
        event = self._given("event").get("")
        takers = [rule for rule in rules if event in rule.watch.events] or rules
        taken = [each for each in _Input if each in map(_Input.of, takers)]
        keys = [_Input.OBJECT, _Input.REQUEST]
        given = [each for each in keys if self._case[each].given] or [
            each for each in keys if self._defaults[each].given and each in taken
        ]
        if given[1:]:
            fix = "give the case only one of them itself, or name its `rule`"
            self._case.fail("the case has both `object` and `request`", fix)
        elif given and given[0] not in map(_Input.of, rules):
            first = next(rule for rule in takers if _Input.of(rule) is taken[0])
            cause = f"`{given[0]}` does not fit {first.name}, which {_WATCHES[taken[0]]}"
            fix = "remove it" if taken[0] is _Input.TICK else f"give `{taken[0]}` in its place"
            self._case[given[0]].fail(cause, f"{fix}; `lookups` holds the cluster's objects")
        elif given:
            return given[0]
        elif _Input.TICK in taken and (event == Event.SCHEDULE or not taken[1:]):
            return _Input.TICK
        else:
            lacked = " or ".join(f"`{each}`" for each in keys if each in taken)
            tick = "; for a tick, add `event: SCHEDULE`" if _Input.TICK in taken else ""
            self._case.fail(f"the case has no {lacked}", f"add one here, or under `defaults`{tick}")
        return None

    def _refuse_vacuous(
        self, under_test: list[RuleUnderTest], event: Event, cluster: SavedObjects, watched: Located
    ) -> None:
        """In either case `nothing` would hold, whatever the rules' selectors and filters say."""
        matchers = [each.matcher for each in under_test]
        tried = [m for m in matchers if not m.rule.watch.events.isdisjoint(TRIED_EVENTS[event])]
        if any(lacks_namespace(each, watched, cluster.facts) for each in tried):
            cause = "the object's Namespace is missing, so watch.namespaceSelector matches nothing"
            self._case.fail(cause, "add the Namespace, with its labels, to `lookups`")
        expects = self._case["expect"].value != NOTHING
        if matchers and not tried and not expects and not self._given("event").given:
            self._refuse_untried(matchers, event)

    def _refuse_untried(self, matchers: list[Matcher], event: Event) -> None:
        events = {each for matcher in matchers for each in matcher.rule.watch.events}
        watched = ", ".join(sorted(events))
        cause = f"no rule is tried: the event is {event}, and the rules watch {watched}"
        add = "an `oldObject`" if Event.UPDATE in events else f"`event: {min(events)}`"
        self._case.fail(cause, f"add {add}; or `event: {event}`, if that is what you test")

    def _check_spelling(
        self, rules: Sequence[Rule], cluster: SavedObjects, watched: Located | None
    ) -> None:
        own = [watched.resource] if watched else []
        for node in (self._case["object"], self._defaults["object"], self._given("oldObject")):
            if watched and node["kind"].get(watched.ref.kind) == watched.ref.kind:
                _refuse_misspelt(node, own)
        named = [resource for rule in rules for resource in _resources_of(rule, cluster)]
        meant = {slip: each for each in named for slip in cluster.catalog.lookalikes(each)}
        for node in self._given("lookups").entries():
            _refuse_misspelt(node, [resource := cluster.place(node.value).resource])
            if like := meant.get(resource):  # No lookup would find it, so `nothing` might hold.
                fix = f"did you mean {like.kind} in {like.api_version}?"
                node["kind"].fail("no cluster has this kind in this apiVersion", fix)
        for entry in self._case["expect"].entries():
            for key in ("patch", "jsonPatch"):
                _refuse_misspelt(entry[key], named if entry["target"].given else own)
            for key in ("create", "apply"):
                _refuse_misspelt(entry[key], named)

    def _given(self, key: str) -> Node:
        own, default = self._case[key], self._defaults[key]
        return default if default.given and not own.given else own

    def _now(self) -> datetime | None:
        uses_calendar = any(r.watch.any_schedule or r.filter.has_windows for r in self._rules)
        return self._given("now").parse(parse_clock if uses_calendar else parse_timestamp)

    def _event(self, given: _Input | None) -> Event:
        if given is _Input.OBJECT:
            event = self._object_event()
        else:
            event = Event.REQUEST if given is _Input.REQUEST else Event.SCHEDULE
            if given and self._case["event"].get(event) != event:
                self._case["event"].fail(f"the event of a {given} is {event}", "remove `event`")
        if given and event is not Event.UPDATE and self._case["oldObject"].given:
            fix = "remove it, or use `event: UPDATE`" if given is _Input.OBJECT else "remove it"
            self._case["oldObject"].fail(f"`oldObject` has no meaning for {event}", fix)
        return event

    def _object_event(self) -> Event:
        has_old = self._given("oldObject").given
        on_objects = [rule for rule in self._rules if not rule.watch.is_delivered]
        usual = "ADMIT" if all(rule.watch.at_creation for rule in on_objects) else "ADD"
        event = Event(self._given("event").get("UPDATE" if has_old else usual))
        if event is Event.UPDATE and not has_old:
            self._case.fail("an UPDATE needs an `oldObject`", "add it, with what differed before")
        elif event is Event.REQUEST:
            self._given("event").fail("an object has no REQUEST", "give `request` in its place")
        return event

    def _object(self) -> Object | None:
        node = self._given("object")
        base: Object = self._defaults["object"].get({})
        own: Object = node.get({})
        same_kind = own.get("kind") in (None, base.get("kind")) or "kind" not in base
        return self._checked(node, _overlaid(base if same_kind else {}, own))

    def _old_object(self, body: Object) -> Object | None:
        node = self._given("oldObject")
        if not node.given or self._given("event").get("UPDATE") != "UPDATE":
            return None
        old = self._checked(node, _overlaid(body, node.get({})))
        if old and any(old[key] != body[key] for key in ("apiVersion", "kind")):
            node.fail("`oldObject` is of another kind than `object`", "give only what differed")
        return old

    def _checked(self, node: Node, body: Object) -> Object | None:
        """With a uid, which every real object has."""
        faults = list(object_faults(body))
        for fault in faults:
            node.fail(fault.cause, fault.fix, fault.path)
        if faults:
            return None
        uid = body["metadata"].get("uid") or str(UUID(digest(uid_of(body))[:32], version=4))
        return {**body, "metadata": {**body["metadata"], "uid": uid}}

    def _named(self, node: Node) -> Sequence[Rule]:
        found = [rule for rule in self._rules if not node.given or rule.name == node.value]
        if not found:
            names = ", ".join(rule.name for rule in self._rules)
            node.fail("the rule file has no rule of this name", f"use one of {names}")
        return found

    def _replies(self) -> Replies:
        node, replies = self._given("replies"), {}
        names = sorted({name for rule in self._rules for name in rule.reply_names})
        for name in node.keys():  # noqa: SIM118
            status = node[name]["status"]
            # A default may be for a trigger that this case's parameters leave out.
            if name not in names and self._case["replies"].given:
                fix = f"use one of {', '.join(names)}" if names else "remove it"
                node[name].fail("no `http` trigger has this name in `as`", fix)
            if not 200 <= status.get(200) < 300:
                status.fail("a call with this status fails, and gives no reply", "use 200 to 299")
            replies[name] = HttpReply(status.get(200), node[name]["body"].get(None))
        return replies

    def _expected(self) -> list[dict[str, Any]]:
        entries = list(self._case["expect"].entries())
        for entry in entries:
            self._named(entry["rule"])
            outcomes = [key for key in entry.value if key in OUTCOMES]
            if not outcomes:
                fix = f"add one of {', '.join(OUTCOMES)}; or write `expect: {NOTHING}`"
                entry.fail("this entry expects nothing at all", fix)
            elif len(outcomes) > 1:
                cause = f"this entry has both `{outcomes[0]}` and `{outcomes[1]}`"
                entry[outcomes[1]].fail(cause, "start each with a dash of its own")
        return [entry.value for entry in entries]

    def _on_object(
        self, rules: Sequence[Rule], cluster: SavedObjects, watched: Located, given: datetime | None
    ) -> list[RuleUnderTest]:
        rules_under_test = []
        for rule in rules:
            now = given or _default_now(rule)
            try:
                if own := cluster.catalog.watching(rule, watched.resource):
                    # What a rule with `label: false` would remember, a case keeps in the label.
                    matcher = Matcher(replace(own, label=True), watched.resource, now)
                    rules_under_test.append(RuleUnderTest(matcher, watched, now))
            except EventrulesError as error:
                problem = Problem(rule.position("watch"), str(error))
                raise InvalidInput([problem]) from None
        if not rules_under_test:  # It would pass as `nothing`, and show nothing.
            resources = ", ".join(dict.fromkeys(n for rule in rules for n in rule.watch.resources))
            cause = f"no rule watches the kind {watched.ref.kind} in {watched.ref.api_version}"
            fix = f"give an object of {resources}; a custom short name needs its CRD in `lookups`"
            self._given("object")["kind"].fail(cause, fix)
        return rules_under_test

    def _on_request(self, rules: Sequence[Rule], now: datetime) -> list[RuleUnderTest]:
        own, default = self._case["request"], self._defaults["request"]
        node, webhooks = self._given("request"), webhooks_of(rules)
        path = own["path"] if own["path"].given or not default["path"].given else default["path"]
        fix = f"set request.path to one of {', '.join(webhooks)}"
        if not path.given and len(webhooks) > 1:
            node.fail("the rules have several paths, and a request goes to one", fix)
            return []
        if (webhook := webhooks.get(path.get(min(webhooks)))) is None:
            path.fail("none of the case's rules has this path", fix)
            return []
        try:
            delivery = previewed_request(read_request(own, default), webhook, self._rules, now)
        except BadBody as error:
            node["body"].fail(f"a run would refuse this request: {error}", "correct it")
            return []
        on_path = [rule for rule in rules if rule.watch.webhook == webhook]
        return [RuleUnderTest(Matcher(rule, DELIVERIES, now), delivery, now) for rule in on_path]


def _on_tick(rule: Rule, now: datetime) -> RuleUnderTest:
    return RuleUnderTest(Matcher(rule, DELIVERIES, now), previewed_tick(rule, now), now)


def _default_now(rule: Rule) -> datetime:
    """For a schedule, its first tick from then on. At most other times it would do nothing."""
    now = parse_timestamp(DEFAULT_NOW)
    if (schedule := rule.watch.any_schedule) is None:
        return now
    ticks = schedule.ticks(now)
    return now if ticks.latest == now else ticks.next


def _overlaid(base: Any, overlay: Any) -> Any:
    """A JSON merge patch: maps merge, null removes, and anything else replaces."""
    if not isinstance(overlay, dict):
        return overlay
    base = base if isinstance(base, dict) else {}
    merged = base | {key: _overlaid(base.get(key), value) for key, value in overlay.items()}
    return {key: value for key, value in merged.items() if value is not None}


def _namespace_of(body: Object) -> str:
    """Where a rule's lookups go by default, and so where a case's objects do."""
    key = "name" if (body["apiVersion"], body["kind"]) == ("v1", "Namespace") else "namespace"
    return str(body["metadata"].get(key) or DEFAULT_NAMESPACE)


def _resources_of(rule: Rule, cluster: SavedObjects) -> Iterator[Resource]:
    for path, reference in references_in(rule):
        if path[0] != "watch" or not rule.watch.is_delivered:
            with suppress(EventrulesError):  # Playing the case reports it.
                yield cluster.facts.ask(reference)


def _refuse_misspelt(node: Node, candidates: Sequence[Resource]) -> None:
    """A misspelt field is absent from any result and unseen by any filter, so its case passes."""
    if not node.given or not candidates:
        return
    # It is taken for the kind that it fits best.
    resource = min(candidates, key=lambda each: len(list(field_faults(each, node.value))))
    for path, cause, fix in misspelt_fields(resource, node.value):
        node.fail(cause, fix, path)


def _expects_secret(entry: dict[str, Any]) -> bool:
    return any(isinstance(part, dict) and part.get("kind") == "Secret" for part in entry.values())
