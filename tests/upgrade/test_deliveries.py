"""Each format of a delivery stays readable. Its name, and what is made for it, never change."""

import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

from eventrules.kube.objects import Located
from eventrules.offline.preview import preview
from eventrules.planning import deliveries
from eventrules.planning.actions import PlanError
from eventrules.planning.deliveries import DELIVERIES, BodyType, InboxName, RequestHead
from eventrules.planning.matcher import Matcher
from eventrules.planning.queries import Facts
from eventrules.planning.scope import Scope, Subject
from tests.support.deliveries import schedule_rule, webhook_rule
from tests.support.model import parse
from tests.support.plans import effects

TIME = datetime(2027, 1, 1, 8, tzinfo=UTC)
CALL = {"http": {"url": "http://127.0.0.1/"}}
PUSH, DAILY = parse(
    webhook_rule(CALL, name="push") + schedule_rule("0 8 * * *", CALL, name="daily")
)


def stored(version):
    return json.loads((Path(__file__).parent / "deliveries" / f"{version}.json").read_text())


def test_the_present_format_is_written_as_its_example():
    inbox = InboxName("eventrules", "eventrules")
    head = RequestHead("/push", BodyType.JSON, {"x-user": "ci"}, {"a": ["1", "2"]})
    request = deliveries.request_delivery(inbox, head, b'{"ref": "main"}', "id-1", ["push"], TIME)
    tick = deliveries.tick_delivery(inbox, DAILY, TIME, is_wanted=True)
    assert {"request": request.object, "tick": tick.object} == stored(deliveries.FORMAT)


def test_format_1_is_read():
    request = {"body": {"ref": "main"}, "headers": {"x-user": "ci"}, "query": {"a": ["1", "2"]}}
    assert deliveries.request_of(stored(1)["request"]) == request


@pytest.mark.parametrize(
    ("rule", "kind", "key"),
    [
        (PUSH, "request", "7bd6254b58bd40971e1c338ddf9c89f3"),
        (DAILY, "tick", "1d7db91e27fb0c9d687eee2de4cc82f5"),
    ],
    ids=["request", "tick"],
)
def test_format_1_keeps_its_idempotency_key(rule, kind, key):
    subject = Subject(rule.watch.level_event, Located(DELIVERIES, stored(1)[kind]))
    planned = preview(Matcher(rule, DELIVERIES, TIME), Scope(rule, subject, Facts(), TIME))
    assert effects(planned)[0].headers["idempotency-key"] == key


@pytest.mark.parametrize(
    ("data", "reason"),
    [({"format": 2}, "has format 2"), (None, "damaged"), ({"format": 1, "head": "!"}, "damaged")],
)
def test_what_cannot_be_read_is_a_failure(data, reason):
    with pytest.raises(PlanError, match=reason):
        deliveries.request_of({"data": data})
