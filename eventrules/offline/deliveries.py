"""The deliveries that previews and tests take through rules with no object. None is stored."""

import hashlib
from collections.abc import Sequence
from datetime import datetime

from eventrules.analysis.requests import RequestReader, SentRequest
from eventrules.kube.objects import Located
from eventrules.language.rules.rule import Rule, Schedule, Webhook
from eventrules.language.time.formats import format_timestamp
from eventrules.planning.deliveries import (
    FOR_PREFIX,
    MAX_BODY_BYTES,
    NO_INBOX,
    BadBody,
    request_delivery,
    tick_delivery,
)

NEEDS_A_REQUEST = "it is a webhook, so give a request's body with --request FILE"


def webhooks_of(rules: Sequence[Rule]) -> dict[str, Webhook]:
    """By path."""
    return {webhook.path: webhook for rule in rules if (webhook := rule.watch.webhook)}


def previewed_request(
    request: SentRequest, webhook: Webhook, rules: Sequence[Rule], now: datetime
) -> Located:
    """What the port would make of it, given a good credential. Raises BadBody."""
    if len(request.body) > MAX_BODY_BYTES:
        raise BadBody("the body is over 1 MiB")
    on_path = [rule for rule in rules if rule.watch.webhook == webhook]
    head, body = RequestReader(webhook, on_path).read(request)
    request_id = hashlib.sha256(request.body).hexdigest()  # So generated names do not vary.
    return request_delivery(NO_INBOX, head, body, request_id, [r.name for r in on_path], now)


def rules_for(request: Located, rules: Sequence[Rule]) -> list[Rule]:
    """Those on its path."""
    return [rule for rule in rules if FOR_PREFIX + rule.name in request.labels]


def previewed_tick(rule: Rule, now: datetime) -> Located | None:
    """None if the rule is no schedule without an object, or its last tick's deadline has passed."""
    source = rule.watch.source
    tick = source.open_tick(now) if isinstance(source, Schedule) else None
    return tick_delivery(NO_INBOX, rule, tick, is_wanted=True) if tick else None


def no_tick_reason(rule: Rule, now: datetime) -> str:
    assert isinstance(rule.watch.source, Schedule)
    return f"the next tick is at {format_timestamp(rule.watch.source.ticks(now).next)}"
