"""What all rules of one engine share."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

from eventrules.cluster.api import ApiServer
from eventrules.engine.clock import Clock
from eventrules.engine.limits.loop_guard import LoopGuard
from eventrules.engine.lookups.cache import Caches
from eventrules.engine.lookups.reads import Lookups
from eventrules.engine.observer import Observer
from eventrules.engine.queue import Pacer
from eventrules.engine.writes.api import ApiWriter
from eventrules.engine.writes.http import HttpSender
from eventrules.engine.writes.locks import ObjectLocks
from eventrules.engine.writes.warning_events import EventRecorder
from eventrules.language.rules.rule import Rule


@dataclass(frozen=True, slots=True)
class Settings:
    dry_run: bool = False
    namespaces: tuple[str, ...] = ()  # Narrows each rule's own. Empty: no narrowing.
    concurrency: int = 32  # API requests in flight.
    # Deleted objects that may wait for one rule's watched lookups, or over all rules for a retry.
    # Each holds about 50 kB, and nothing else bounds their number.
    max_waiting_deletions: int = 5000
    # The server drops an Event after a time that we cannot ask for. Creating it again brings it
    # back, and is refused as a twin while it lasts.
    event_renewal_seconds: float = 30.0
    started: datetime = field(default_factory=lambda: datetime.now(UTC))
    clock: Clock = field(default_factory=Clock)

    @property
    def workers_per_rule(self) -> int:
        """Half, so that a rule whose requests hang leaves room for the others."""
        return max(1, self.concurrency // 2)

    def only_reports(self, rule: Rule) -> bool:
        return self.dry_run or rule.dry_run


class Services:
    def __init__(
        self, api: ApiServer, http: HttpSender, settings: Settings, observer: Observer
    ) -> None:
        self.api = api
        self.settings = settings
        self.clock = settings.clock
        self.observer = observer
        self.lookups = Lookups(api, self.clock)
        self.writer = ApiWriter(api)
        self.caches = Caches()
        self.pacer = Pacer()
        self.patient_deleted: set[object] = set()  # The tasks that retry for a deleted object.
        self.locks = ObjectLocks(self.clock)
        self.http = http
        self.recorder = EventRecorder(self.writer, self.clock, settings.event_renewal_seconds)
        self.loop_guard = LoopGuard(self.clock.monotonic)
        self.once = False  # Set no timers, and give up after a rule's attempts.
