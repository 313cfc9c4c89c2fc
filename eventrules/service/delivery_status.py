"""What `status` and the metrics show of deliveries, as this replica sees them."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace

from eventrules.engine.engine import Engine
from eventrules.engine.observer import RuleStatus, State
from eventrules.language.rules.rule import Rule, Schedule
from eventrules.service.deliveries.deliveries import Deliveries
from eventrules.service.deliveries.inbox import InboxEntry
from eventrules.service.lease_state import SavedInbox, SavedSource
from eventrules.service.webhooks.auth import Verifier

_MOST_UNCLAIMED = 5  # Their names come from labels, and the Lease has little room.


def rule_statuses(engine: Engine, deliveries: Deliveries) -> list[RuleStatus]:
    """The engine sees only stored deliveries, and not what keeps them from being stored."""
    rules = {rule.name: rule for rule in deliveries.rules}
    return [
        _with_trouble(each, rules[each.rule], deliveries) if each.rule in rules else each
        for each in engine.status()
    ]


def _with_trouble(status: RuleStatus, rule: Rule, deliveries: Deliveries) -> RuleStatus:
    if status.state not in (State.WATCHING, State.FAILING):
        return status
    inbox = None if deliveries.settings.only_reports(rule) else deliveries.inbox
    if rule.watch.webhook and (problem := Verifier(rule.watch.webhook.auth).problem):
        return replace(status, state=State.WAITING, error=f"it accepts no request: {problem}")
    if inbox and inbox.error:
        return replace(status, state=State.FAILING, error=f"cannot read the inbox: {inbox.error}")
    if inbox and not rule.watch.webhook and rule.name in deliveries.ticker.unstored:
        error = "cannot store its tick; the leader's log says why"
        return replace(status, state=State.FAILING, error=error)
    return status


def sources_of(deliveries: Deliveries) -> dict[str, SavedSource]:
    """By each rule with no object."""
    now, entries = deliveries.settings.clock.now(), _waiting(deliveries)
    sources = {}
    for rule in deliveries.rules:
        times = [each.time for each in entries if rule.name in each.waiting]
        age = max(0, int((now - min(times, default=now)).total_seconds()))
        schedule = rule.watch.source if isinstance(rule.watch.source, Schedule) else None
        sources[rule.name] = SavedSource(
            path=rule.watch.webhook.path if rule.watch.webhook else "",
            schedule=f"{schedule.cron.text} ({schedule.zone})" if schedule else "",
            next_tick=int(schedule.ticks(now).next.timestamp()) if schedule else 0,
            waiting=len(times),
            oldest_seconds=age,
        )
    return sources


def inbox_of(deliveries: Deliveries) -> SavedInbox | None:
    """None without a Lease, and if neither rules nor deliveries have a use for the inbox."""
    inbox, entries = deliveries.inbox, _waiting(deliveries)
    if not (inbox and (deliveries.rules or inbox.entries or deliveries.expired)):
        return None
    acting = deliveries.handled
    unclaimed = Counter({rule: n for rule, n in inbox.waiting.items() if rule not in acting})
    return SavedInbox(
        deliveries=len(inbox.entries),
        bytes=inbox.size,
        max_deliveries=inbox.bounds.count,
        max_bytes=inbox.bounds.size,
        waiting=len(entries),
        waiting_bytes=sum(each.size for each in entries),
        unclaimed=dict(unclaimed.most_common(_MOST_UNCLAIMED)),
        expired=deliveries.expired,
    )


def _waiting(deliveries: Deliveries) -> Collection[InboxEntry]:
    entries = deliveries.inbox.entries.values() if deliveries.inbox else ()
    return [each for each in entries if each.waiting]
