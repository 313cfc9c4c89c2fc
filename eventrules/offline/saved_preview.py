"""Previews rules on saved manifests, and says where that falls short of a cluster."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from eventrules.language.rules.rule import Event, Rule
from eventrules.language.times import format_timestamp
from eventrules.offline.preview import preview
from eventrules.offline.saved import SavedObjects
from eventrules.planning.actions import FILTER, Outcome, Report
from eventrules.planning.catalog import UnknownResource
from eventrules.planning.errors import PlanError
from eventrules.planning.facts import Facts, FindResource, FindSchema, Query
from eventrules.planning.matching import Matcher
from eventrules.planning.objects import Located
from eventrules.planning.resources import Resource
from eventrules.planning.scope import Scope, Subject

_NOT_PREVIEWED = "rule was not previewed"
_INCOMPLETE = "preview may be incomplete"
_SET_BY_THE_SERVER = ("uid", "creationTimestamp", "resourceVersion")


class Caveat(NamedTuple):
    rule: str
    message: str
    detail: str


def preview_saved(
    rule: Rule, saved: SavedObjects, only_namespaces: Sequence[str], now: datetime
) -> Iterator[Report | Caveat]:
    events = rule.watch.events
    event = next((each for each in (Event.ADD, Event.SYNC) if each in events), None)
    if unseen := " and ".join(sorted(events - {Event.ADD, Event.SYNC})):
        detail = f"saved manifests hold no {unseen}: use eventrules test or eventrules explain"
        yield Caveat(rule.name, _INCOMPLETE if event else _NOT_PREVIEWED, detail)
    if event is None:
        return
    try:
        resource = saved.catalog.resolve(rule.watch.resource)
    except UnknownResource as error:
        yield Caveat(rule.name, _NOT_PREVIEWED, str(error))
        return
    objects = saved.of(resource)
    for lookalike in saved.catalog.lookalikes(resource):
        meant = f"{resource.kind} in {resource.api_version}"
        detail = f"the files hold the kind {lookalike.kind} in {lookalike.api_version}"
        yield Caveat(rule.name, _INCOMPLETE, f"{detail}; did you mean {meant}?")
    if not objects:
        yield Caveat(rule.name, _NOT_PREVIEWED, f"the files hold no {resource}")
        return
    try:
        matcher = Matcher(rule, resource, now, only_namespaces)
    except PlanError as error:
        yield Report(rule.name, FILTER, objects[0].ref, Outcome.FAILED, str(error))
        return
    if matcher.namespaces is not None and not matcher.namespaces:
        yield Caveat(rule.name, _NOT_PREVIEWED, "-n leaves none of its namespaces")
        return
    sweep = _Sweep(matcher, event, saved, now)
    fired = False
    for watched in objects:
        for report in sweep.reports(watched):
            fired = True
            yield report
    shortcomings = list(sweep.shortcomings())
    yield from (Caveat(rule.name, _INCOMPLETE, detail) for detail in shortcomings)
    if not fired and not shortcomings:
        detail = f"{resource} in the files: {len(objects)}; eventrules explain says why"
        yield Caveat(rule.name, "rule fires for no object", detail)


class _Sweep:
    """One rule over the objects of its resource."""

    def __init__(self, matcher: Matcher, event: Event, saved: SavedObjects, now: datetime) -> None:
        self._matcher = matcher
        self._event = event
        self._saved = saved
        self._now = now
        self._misplaced: list[Located] = []
        self._due: list[datetime] = []
        self._other_versions: set[str] = set()
        self._lacked: set[str] = set()
        self._looked_up: dict[str, Resource] = {}
        self._undefined: set[str] = set()
        self._drops_entries = False
        self._facts = Facts(self._answer)

    def reports(self, watched: Located) -> list[Report]:
        matcher, ref = self._matcher, watched.ref
        if not matcher.admits_labels(watched.labels):
            return []
        if not matcher.admits_name(ref.namespace, ref.name):
            chosen = next(iter(matcher.namespaces or ()), "")
            if watched.uid in self._saved.placed and matcher.admits_name(chosen, ref.name):
                self._misplaced.append(watched)
            return []
        if watched.resource.version != matcher.resource.version:
            self._other_versions.add(ref.api_version)
        subject = Subject(self._event, watched)
        result = preview(matcher, Scope(matcher.rule, subject, self._facts, self._now))
        if result.decision and result.decision.until:
            self._due.append(result.decision.until)
        for report in result.reports:
            self._drops_entries |= bool(report.loss)
            if report.outcome is Outcome.FAILED:
                absent = (key for key in _SET_BY_THE_SERVER if key not in watched.metadata)
                self._lacked |= {key for key in absent if f"metadata.{key}" in report.message}
        return result.reports

    def shortcomings(self) -> Iterator[str]:
        matcher, saved = self._matcher, self._saved
        if self._misplaced:
            first = self._misplaced[0].ref
            more = f" and {len(self._misplaced) - 1} more" if self._misplaced[1:] else ""
            yield (
                f"no namespace is given for {first.kind} {first.name}{more}, and the rule does not"
                f" watch {saved.namespace}: add -n {min(matcher.namespaces or ())}"
            )
        if self._due:
            first_due = format_timestamp(min(self._due))
            yield f"too young for olderThan: {len(self._due)}, the first until {first_due}"
        if self._other_versions:
            versions = ", ".join(sorted(self._other_versions))
            yield f"the files hold {versions}, but a run would see {matcher.resource.api_version}"
        for key in sorted(self._lacked):
            yield f"it failed for want of metadata.{key}, which every object in a cluster has"
        for name in sorted(self._undefined) if self._drops_entries else ():
            yield f"the files hold no CRD of {name}, which may declare keys that merge its lists"
        for name, resource in self._looked_up.items():
            if not saved.of(resource):
                yield f"it looks up {name}, and the files hold none"

    def _answer(self, query: Query) -> Any:
        answer = self._saved.facts.ask(query)
        if isinstance(query, FindResource):
            self._looked_up[query.name] = answer
        elif isinstance(query, FindSchema) and answer is None:
            self._undefined.add(str(query.resource))
        return answer
