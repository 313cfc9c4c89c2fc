"""Prometheus metrics. Labels hold rule names and fixed words, never text from outside.

Events only add to plain numbers. The series are built at each scrape from the rules then loaded,
so each exists from the start, and those of a removed rule go with it.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

from prometheus_client import CollectorRegistry, Metric, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily

from eventrules import __version__
from eventrules.engine.observer import End, RuleStatus, State
from eventrules.planning.actions import Outcome
from eventrules.service.deliveries.deliveries import Deliveries
from eventrules.service.delivery_status import inbox_of, sources_of
from eventrules.service.lease_state import SavedInbox, SavedSource
from eventrules.service.service import Service
from eventrules.service.tallies import LATENCY_BUCKETS, Tally

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

_ANSWERS = (200, 202, 400, 401, 404, 405, 408, 413, 431, 500, 503)

_Rows = Iterable[tuple[Sequence[str], float]]


class Metrics:
    """A Prometheus collector of one service."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._registry = CollectorRegistry()
        self._registry.register(self)
        ProcessCollector(namespace="eventrules", registry=self._registry)

    def render(self) -> bytes:
        return generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        rules = [rule.name for rule in self._service.reloader.rules]
        yield from _of_work({rule: self._service.tallies[rule] for rule in rules})
        yield from _of_status(rules, self._service.status())
        yield from _of_deliveries(rules, self._service.deliveries)
        yield from _of_service(self._service)


def _of_work(tallies: dict[str, Tally]) -> Iterator[Metric]:
    rules = tallies.items()
    yield _family("matches_total", "Firings begun.", ["rule"], (([r], t.matches) for r, t in rules))
    yield _family(
        "firings_total",
        "Firings ended, by how.",
        ["rule", "end"],
        (([r, end.value], t.ends[end]) for r, t in rules for end in End),
    )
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
        "Events that will never fire, or never finish. A whole gap counts as 1.",
        ["rule"],
        (([r], t.lost) for r, t in rules),
    )
    latency = HistogramMetricFamily(
        "eventrules_action_latency_seconds",
        "From seeing a change to having done an action for it.",
        labels=["rule"],
    )
    bounds = [*map(str, LATENCY_BUCKETS), "+Inf"]
    for rule, tally in rules:
        buckets = zip(bounds, accumulate(tally.latencies), strict=True)
        latency.add_metric([rule], list(buckets), tally.seconds)
    yield latency


def _of_status(rules: Sequence[str], statuses: Sequence[RuleStatus]) -> Iterator[Metric]:
    queued = {each.rule: each.queued for each in statuses}
    failing = {each.rule: each.failing for each in statuses}
    unended = {each.rule: each.open_firings for each in statuses}
    states = {each.rule: each.state for each in statuses}
    yield _family(
        "queue_depth",
        "Objects with work that is running, ready, or waiting for a retry or a limit.",
        ["rule"],
        (([rule], queued.get(rule, 0)) for rule in rules),
    )
    yield _family(
        "open_firings",
        "Firings that have begun and not ended.",
        ["rule"],
        (([rule], unended.get(rule, 0)) for rule in rules),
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


def _of_deliveries(rules: Sequence[str], deliveries: Deliveries) -> Iterator[Metric]:
    """Each replica answers requests, and watches the inbox that they share."""
    inbox, found = inbox_of(deliveries) or SavedInbox(), sources_of(deliveries)
    sources = {rule: found.get(rule, SavedSource()) for rule in rules}.items()
    yield _family(
        "requests_total",
        "Webhook requests that this replica has answered, by status.",
        ["code"],
        (
            ([f"{code:d}"], deliveries.answers[code])
            for code in sorted({*_ANSWERS, *deliveries.answers})
        ),
    )
    yield _family(
        "waiting_deliveries",
        "Stored requests and ticks that the rule has not finished with.",
        ["rule"],
        (([rule], source.waiting) for rule, source in sources),
    )
    yield _family(
        "oldest_waiting_delivery_seconds",
        "The age of the oldest of them.",
        ["rule"],
        (([rule], source.oldest_seconds) for rule, source in sources),
    )
    for name, meaning, total, waiting in (
        ("inbox_deliveries", "Deliveries in the inbox.", inbox.deliveries, inbox.waiting),
        ("inbox_bytes", "Their size.", inbox.bytes, inbox.waiting_bytes),
    ):
        rows = [(["waiting"], waiting), (["finished"], total - waiting)]
        yield _family(name, meaning, ["state"], rows)
    for name, meaning, value in (
        ("inbox_max_deliveries", "The bound on the inbox's deliveries.", inbox.max_deliveries),
        ("inbox_max_bytes", "The bound on their size.", inbox.max_bytes),
        ("expired_deliveries_total", "Deliveries lost for want of their rule.", inbox.expired),
    ):
        yield _family(name, meaning, [], [([], value)])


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


def _family(name: str, meaning: str, labels: Sequence[str], rows: _Rows) -> Metric:
    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    family = kind(f"eventrules_{name}", meaning, labels=labels)
    for values, number in rows:
        family.add_metric(values, float(number))
    return family
