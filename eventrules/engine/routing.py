"""Finds the rules that could want an object, at a cost that does not grow with their number."""

from collections import defaultdict
from collections.abc import Iterable

from eventrules.cluster.snapshot import Snapshot
from eventrules.engine.tracker import Tracker
from eventrules.language.rules.rule import Event
from eventrules.language.selectors import Operator, Requirement


class Routes:
    """Each rule is filed under one thing that an object must have. It checks the rest itself."""

    def __init__(self, trackers: Iterable[Tracker]) -> None:
        self._by_prefix: dict[str, list[Tracker]] = defaultdict(list)
        self._by_label: dict[str, dict[str | None, list[Tracker]]] = {}  # None: any value.
        self._by_namespace: dict[str, list[Tracker]] = defaultdict(list)
        self._always: list[Tracker] = []
        for tracker in trackers:
            self._file(tracker)
        self._prefix_lengths = sorted({len(prefix) for prefix in self._by_prefix})

    def candidates(self, snapshot: Snapshot) -> list[Tracker]:
        """A rule may be named more than once."""
        found = self._always + self._by_namespace.get(snapshot.namespace, [])
        for length in self._prefix_lengths:
            found += self._by_prefix.get(snapshot.name[:length], ())
        if self._by_label:
            for key, value in snapshot.labels.items():
                if by_value := self._by_label.get(key):
                    found += (*by_value.get(value, ()), *by_value.get(None, ()))
        return found

    def _file(self, tracker: Tracker) -> None:
        matcher = tracker.matcher
        if prefixes := matcher.rule.filter.prefixes:
            for prefix in prefixes:
                self._by_prefix[prefix].append(tracker)
        elif needed := _needed_label(tracker):
            by_value = self._by_label.setdefault(needed.key, {})
            for value in needed.values if needed.operator is Operator.IN else [None]:
                by_value.setdefault(value, []).append(tracker)
        elif matcher.namespaces is not None and matcher.resource.namespaced:
            for namespace in matcher.namespaces:
                self._by_namespace[namespace].append(tracker)
        else:
            self._always.append(tracker)


def _needed_label(tracker: Tracker) -> Requirement | None:
    rule = tracker.matcher.rule
    if rule.filter.labels is None or Event.UPDATE in rule.watch.events:
        return None  # An UPDATE needs the version from before the label came.
    absent = (Operator.NOT_IN, Operator.ABSENT)
    needed = [each for each in rule.filter.labels.requirements if each.operator not in absent]
    return min(needed, key=lambda each: each.operator is not Operator.IN, default=None)
