"""What a stored request costs the rules that read it."""

import json
import tracemalloc
from datetime import UTC, datetime

from eventrules.language.rules.rule import Event
from eventrules.planning.deliveries import NO_INBOX, BodyType, RequestHead, request_delivery
from eventrules.planning.queries import Facts
from eventrules.planning.scope import Scope, Subject
from tests.support.deliveries import webhook_rule
from tests.support.model import parse
from tests.support.reviews import LOG

NOW = datetime(2027, 1, 1, tzinfo=UTC)


def test_firings_in_flight_do_not_each_hold_a_parsed_body():
    [rule], head = parse(webhook_rule(LOG)), RequestHead("/hook", BodyType.JSON)
    bodies = (json.dumps([n, *[{}] * 10_000]).encode() for n in range(16))
    deliveries = [request_delivery(NO_INBOX, head, body, "id", [], NOW) for body in bodies]
    scopes = [Scope(rule, Subject(Event.REQUEST, each), Facts(), NOW) for each in deliveries]
    held = []
    tracemalloc.start()
    try:
        for number, scope in enumerate(scopes):
            assert scope.get("request")["body"][0] == number
            held.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    assert held[-1] < 4 * held[0]
