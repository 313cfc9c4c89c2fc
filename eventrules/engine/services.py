"""What all rules of one engine share."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

from eventrules.engine.brakes import Brakes
from eventrules.engine.lookups import Lookups
from eventrules.engine.outbound import Outbound
from eventrules.engine.reporter import Reporter
from eventrules.engine.writer import Writer


@dataclass(frozen=True, slots=True)
class Settings:
    dry_run: bool = False
    namespaces: tuple[str, ...] = ()  # Narrows each rule's own. Empty: no narrowing.
    concurrency: int = 32  # API requests in flight.
    started: datetime = field(default_factory=lambda: datetime.now(UTC))

    @property
    def workers_per_rule(self) -> int:
        """Half, so that a rule whose requests hang leaves room for the others."""
        return max(1, self.concurrency // 2)


@dataclass(slots=True)
class Services:
    settings: Settings
    lookups: Lookups
    writer: Writer
    outbound: Outbound
    reporter: Reporter
    brakes: Brakes
    once: bool = False  # Set no timers, and give up after a rule's attempts.
