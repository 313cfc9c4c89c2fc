"""Prometheus metrics. Label values are rule names and fixed words, never text from an object.

Events only add to plain numbers. The series are built at each scrape from the rules then loaded,
so each exists from the start, and those of a removed rule go with it.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate

from prometheus_client import CollectorRegistry, Metric, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily

from eventrules import __version__
from eventrules.engine.observer import Observer, RuleStatus, State
from eventrules.language.rules.rule import Event
from eventrules.planning.actions import LABEL, Outcome, Report
from eventrules.service.service import Service

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0, 300.0)

Rows = Iterable[tuple[Sequence[str], float]]


@dataclass(slots=True)
class _Tally:
    matches: int = 0
    slowdowns: int = 0
    lost: int = 0
    outcomes: Counter[Outcome] = field(default_factory=Counter)
    latencies: list[int] = field(default_factory=lambda: [0] * (len(_BUCKETS) + 1))
    seconds: float = 0.0


class Tallies(Observer):
    def __init__(self) -> None:
        self._by_rule: defaultdict[str, _Tally] = defaultdict(_Tally)

    def matched(self, rule: str, event: Event) -> None:
        self._by_rule[rule].matches += 1

    def slowed(self, rule: str) -> None:
        self._by_rule[rule].slowdowns += 1

    def lost(self, rule: str, events: int, reason: str) -> None:
        self._by_rule[rule].lost += events

    def reported(self, report: Report, seconds: float) -> None:
        if report.trigger == LABEL and report.outcome is not Outcome.FAILED:
            return  # Bookkeeping, which `-o json` leaves out too.
        tally = self._by_rule[report.rule]
        tally.outcomes[report.outcome] += 1
        if report.outcome is Outcome.DONE:
            tally.latencies[bisect_left(_BUCKETS, seconds)] += 1
            tally.seconds += seconds

    def keep(self, rules: Iterable[str]) -> dict[str, _Tally]:
        self._by_rule = defaultdict(_Tally, {rule: self._by_rule[rule] for rule in rules})
        return self._by_rule


class Metrics:
    def __init__(self, service: Service, tallies: Tallies) -> None:
        self._service = service
        self._tallies = tallies
        self._registry = CollectorRegistry()
        self._registry.register(self)
        ProcessCollector(namespace="eventrules", registry=self._registry)

    def render(self) -> bytes:
        return generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        rules = [rule.name for rule in self._service.reloader.rules]
        yield from _of_work(self._tallies.keep(rules))
        yield from _of_status(rules, self._service.status())
        yield from _of_service(self._service)


def _of_work(tallies: dict[str, _Tally]) -> Iterator[Metric]:
    rules = tallies.items()
    yield _family("matches_total", "Firings begun.", ["rule"], (([r], t.matches) for r, t in rules))
    yield _family(
        "actions_total",
        "Actions, by what became of them.",
        ["rule", "outcome"],
        (([r, outcome.value], t.outcomes[outcome]) for r, t in rules for outcome in Outcome),
    )
    yield _family(
        "slowdowns_total",
        "Times that a rule was slowed down for firing on one object again and again.",
        ["rule"],
        (([r], t.slowdowns) for r, t in rules),
    )
    yield _family(
        "lost_events_total",
        "UPDATE and DELETE events that will never fire. A whole gap counts as 1.",
        ["rule"],
        (([r], t.lost) for r, t in rules),
    )
    latency = HistogramMetricFamily(
        "eventrules_action_latency_seconds",
        "From seeing a change to having done an action for it.",
        labels=["rule"],
    )
    bounds = [*map(str, _BUCKETS), "+Inf"]
    for rule, tally in rules:
        buckets = zip(bounds, accumulate(tally.latencies), strict=True)
        latency.add_metric([rule], list(buckets), tally.seconds)
    yield latency


def _of_status(rules: Sequence[str], statuses: Sequence[RuleStatus]) -> Iterator[Metric]:
    queued = {each.rule: each.queued for each in statuses}
    failing = {each.rule: each.failing for each in statuses}
    states = {each.rule: each.state for each in statuses}
    yield _family(
        "queue_depth",
        "Objects with work that is running, ready, or waiting for a retry or a limit.",
        ["rule"],
        (([rule], queued.get(rule, 0)) for rule in rules),
    )
    yield _family(
        "failing_objects",
        "Objects whose reported failure or refusal still stands.",
        ["rule"],
        (([rule], failing.get(rule, 0)) for rule in rules),
    )
    yield _family(
        "rule_paused",
        "1 while the rule is paused. 0 on a standby.",
        ["rule"],
        (([rule], states.get(rule) is State.PAUSED) for rule in rules),
    )
    yield _family(
        "watch_state",
        "1 for the state that the rule's watch is in. All 0 on a standby.",
        ["rule", "state"],
        (([rule, state.value], states.get(rule) is state) for rule in rules for state in State),
    )


def _of_service(service: Service) -> Iterator[Metric]:
    reloader, election = service.reloader, service.election
    terms, errors = (election.terms, election.errors) if election else (0, 0)
    for name, meaning, value in (
        ("leader", "1 while this process runs the rules, 0 on a standby.", service.is_leading),
        ("leader_terms_total", "Times that this process has won the Lease.", terms),
        ("lease_errors_total", "Tries to take or renew the Lease that ended in an error.", errors),
        ("rules", "Rules loaded.", len(reloader.rules)),
        ("reload_failing", "1 while the files hold bad rules.", reloader.is_failing),
    ):
        yield _family(name, meaning, [], [([], value)])
    reloads = [(["done"], reloader.done), (["failed"], reloader.failed)]
    yield _family("reloads_total", "Reloads of the rule files.", ["outcome"], reloads)
    yield _family("build_info", "Always 1.", ["version"], [([__version__], 1)])


def _family(name: str, meaning: str, labels: Sequence[str], rows: Rows) -> Metric:
    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    family = kind(f"eventrules_{name}", meaning, labels=labels)
    for values, number in rows:
        family.add_metric(values, float(number))
    return family
