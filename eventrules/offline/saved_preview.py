"""Previews rules on saved manifests, and says where that falls short of a cluster."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from eventrules.kube.objects import Located, Ref, Resource
from eventrules.language.rules.rule import Rule
from eventrules.language.time.formats import format_duration
from eventrules.offline.deliveries import NEEDS_A_REQUEST, previewed_tick
from eventrules.offline.preview import preview
from eventrules.offline.saved import SavedObjects, by_resource, lacks_namespace
from eventrules.offline.timers import Waiting, closed_until
from eventrules.planning.actions import FILTER, Outcome, PlanError, Report
from eventrules.planning.deliveries import DELIVERIES
from eventrules.planning.matcher import Matcher
from eventrules.planning.queries import Facts, FindResource, FindSchema, Query, ReadLog
from eventrules.planning.scope import Scope, Subject

_NOT_PREVIEWED = "rule was not previewed"
_INCOMPLETE = "preview may be incomplete"
_SET_BY_THE_SERVER = ("uid", "creationTimestamp", "resourceVersion")


class Caveat(NamedTuple):
    rule: str
    message: str
    detail: str


def preview_saved(
    rule: Rule,
    saved: SavedObjects,
    only_namespaces: Sequence[str],
    now: datetime,
    request: Located | None,
) -> Iterator[Report | Caveat]:
    """`request`: a delivery for this rule."""
    if not rule.watch.is_delivered:
        yield from _preview_objects(rule, saved, only_namespaces, now)
    elif delivery := request or previewed_tick(rule, now):
        yield from _RulePreview(saved, only_namespaces, now).deliver(rule, delivery)
    elif detail := closed_until(rule, now):
        yield Caveat(rule.name, "rule does not fire at this time", detail)
    else:
        yield Caveat(rule.name, _NOT_PREVIEWED, NEEDS_A_REQUEST)


def _preview_objects(
    rule: Rule, saved: SavedObjects, only_namespaces: Sequence[str], now: datetime
) -> Iterator[Report | Caveat]:
    events = rule.watch.events
    changes = {each for each in events if each.is_change}
    if unseen := " and ".join(sorted(changes)):
        detail = f"saved manifests hold no {unseen}: use eventrules test or eventrules explain"
        yield Caveat(rule.name, _NOT_PREVIEWED if changes == events else _INCOMPLETE, detail)
    if changes == events:
        return
    watched, unknown = by_resource(rule, saved.facts)
    present = {resource: each for resource, each in watched.items() if saved.of(resource)}
    for detail in map(str, unknown):
        yield Caveat(rule.name, _INCOMPLETE if present else _NOT_PREVIEWED, detail)
    for resource in watched:
        for lookalike in saved.catalog.lookalikes(resource):
            meant = f"{resource.kind} in {resource.api_version}"
            detail = f"the files hold the kind {lookalike.kind} in {lookalike.api_version}"
            yield Caveat(rule.name, _INCOMPLETE, f"{detail}; did you mean {meant}?")
    if watched and not present:
        detail = f"the files hold no {' or '.join(map(str, watched))}"
        yield Caveat(rule.name, _NOT_PREVIEWED, detail)
    matchers = []
    for resource, each in present.items():
        try:
            matchers.append(Matcher(each, resource, now, only_namespaces))
        except PlanError as error:
            yield Report(rule.name, FILTER, saved.of(resource)[0].ref, Outcome.FAILED, str(error))
    if in_reach := [each for each in matchers if not each.has_no_namespace]:
        yield from _RulePreview(saved, only_namespaces, now).run(rule, in_reach)
    elif matchers:
        yield Caveat(rule.name, _NOT_PREVIEWED, "-n leaves none of its namespaces")


class _RulePreview:
    """One rule over the objects of its resources, or on one delivery."""

    def __init__(self, saved: SavedObjects, only_namespaces: Sequence[str], now: datetime) -> None:
        self._saved = saved
        self._only_namespaces = only_namespaces
        self._now = now
        self._misplaced: list[tuple[Ref, str]] = []  # Each with a namespace that would do.
        self._missing_namespaces: set[str] = set()
        self._waiting = Waiting()
        self._firings: Counter[str | None] = Counter()  # That act, by their share of the limit.
        self._other_versions: dict[str, set[str]] = defaultdict(set)  # By the version watched.
        self._lacked: set[str] = set()
        self._looked_up: dict[str, Resource] = {}
        self._undefined: set[str] = set()
        self._reads_log = False
        self._facts = Facts(self._answer)

    def run(self, rule: Rule, matchers: list[Matcher]) -> Iterator[Report | Caveat]:
        saved, fired = self._saved, False
        for matcher in matchers:
            for watched in saved.of(matcher.resource):
                for report in self._reports(matcher, watched):
                    fired = True
                    yield report
        shortcomings = list(self._shortcomings(rule))
        yield from (Caveat(rule.name, _INCOMPLETE, detail) for detail in shortcomings)
        if not fired and not shortcomings:
            counts = (f"{m.resource} in the files: {len(saved.of(m.resource))}" for m in matchers)
            detail = f"{', '.join(counts)}; eventrules explain says why"
            yield Caveat(rule.name, "rule fires for no object", detail)

    def deliver(self, rule: Rule, delivery: Located) -> Iterator[Report | Caveat]:
        subject = Subject(rule.watch.level_event, delivery)
        scope = Scope(rule, subject, self._facts, self._now, self._only_namespaces)
        result = preview(Matcher(rule, DELIVERIES, self._now), scope)
        yield from result.reports
        yield from (Caveat(rule.name, _INCOMPLETE, detail) for detail in self._shortcomings(rule))
        if not result.reports:
            yield Caveat(rule.name, "rule would do nothing", result.why_nothing)

    def _reports(self, matcher: Matcher, watched: Located) -> list[Report]:
        rule, ref = matcher.rule, watched.ref
        if not matcher.admits_labels(watched.labels):
            return []
        if not matcher.admits_name(ref.namespace, ref.name):
            chosen = _a_namespace_of(matcher)
            if watched.uid in self._saved.placed and matcher.admits_name(chosen, ref.name):
                self._misplaced.append((ref, chosen))
            return []
        if lacks_namespace(matcher, watched, self._saved.facts):
            self._missing_namespaces.add(watched.effective_namespace)
            return []
        if watched.resource.version != matcher.resource.version:
            self._other_versions[matcher.resource.api_version].add(ref.api_version)
        subject = Subject.as_it_is(rule, watched, self._now)
        scope = Scope(rule, subject, self._facts, self._now, self._only_namespaces)
        result = preview(matcher, scope)
        self._waiting.note(matcher, scope, result.decision)
        self._firings[result.share] += any(planned.action.effect for _, planned in result.steps)
        for report in result.reports:
            if report.outcome is Outcome.FAILED:
                absent = (key for key in _SET_BY_THE_SERVER if key not in watched.metadata)
                self._lacked |= {key for key in absent if f"metadata.{key}" in report.message}
        return result.reports

    def _shortcomings(self, rule: Rule) -> Iterator[str]:
        saved = self._saved
        if self._misplaced:
            first, chosen = self._misplaced[0]
            more = f" and {len(self._misplaced) - 1} more" if self._misplaced[1:] else ""
            yield (
                f"no namespace is given for {first.kind} {first.name}{more}, and the rule does not"
                f" watch {saved.namespace}: add -n {chosen}"
            )
        if missing := sorted(self._missing_namespaces):
            more = f" and {len(missing) - 1} more" if missing[1:] else ""
            yield (
                f"the files lack the Namespace {missing[0]}{more}, so watch.namespaceSelector"
                " matches nothing there: add what `kubectl get namespaces -o yaml` prints"
            )
        yield from self._waiting.lines()
        if (limit := rule.limit) and limit.drops:
            allowed = f"{limit.count} per {format_duration(limit.per)}"
            if over := sum(max(0, count - limit.count) for count in self._firings.values()):
                yield f"its limit is {allowed}, so a run may drop {over} of these firings"
        for version, others in self._other_versions.items():
            yield f"the files hold {', '.join(sorted(others))}, but a run would see {version}"
        for key in sorted(self._lacked):
            yield f"it failed for want of metadata.{key}, which every object in a cluster has"
        for name in sorted(self._undefined):
            yield f"the files hold no CRD of {name}, which may declare keys that merge its lists"
        if self._reads_log:
            yield "it reads a pod's log, which is null here: use a cluster, or eventrules test"
        for name, resource in self._looked_up.items():
            if not saved.of(resource):
                yield f"it looks up {name}, and the files hold none"

    def _answer(self, query: Query) -> Any:
        answer = self._saved.facts.ask(query)
        if isinstance(query, FindResource):
            self._looked_up[query.name] = answer
        elif isinstance(query, FindSchema) and query.needed and answer is None:
            self._undefined.add(str(query.resource))
        elif isinstance(query, ReadLog):
            self._reads_log = True
        return answer


def _a_namespace_of(matcher: Matcher) -> str:
    """For a pattern, a name that fits it."""
    patterns = matcher.rule.watch.namespaces or ("*",)
    return min(matcher.namespaces or (each.replace("*", "example") for each in patterns))
