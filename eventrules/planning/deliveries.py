"""A delivery: a request from outside, or a tick, stored as a ControllerRevision.

This is stored data, in format 1:

    labels:
      eventrules.io/inbox: LEASE
      eventrules.io/time: UNIX TIME     When the request came, or the tick.
      eventrules.io/size: BYTES         Of the request, as it counts against the inbox's bounds.
      eventrules.io/schedule: RULE      Only a tick has these two. The second is a digest of the
      eventrules.io/cron: DIGEST        cron line and its zone.
      for.eventrules.io/RULE: EVENT     One for each rule that may want it.
    data:
      body: BASE64                      The body as it came.
      format: 1
      head: BASE64                      JSON with `path`, `type`, `headers` and `query`.

The server compares `data` byte for byte after encoding it again. So its keys are sorted and its
text is base64, or a patch of a label would be refused.

A rule has finished with a delivery once that has the rule's idempotency label.
"""

import base64
from codecs import BOM_UTF8
from collections.abc import Collection, Mapping
from datetime import UTC, datetime
from enum import StrEnum
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

import msgspec

from eventrules.errors import EventrulesError
from eventrules.kube.objects import Located, Object, Resource
from eventrules.language.rules.rule import Event, Rule, Schedule
from eventrules.language.selectors import LabelSelector, is_label_value
from eventrules.language.text import digest
from eventrules.language.values import UnusableValue, check_size
from eventrules.planning.actions import PlanError
from eventrules.planning.queries import Coverage

DELIVERIES = Resource("apps", "v1", "ControllerRevision", "controllerrevisions", namespaced=True)
MAX_BODY_BYTES = 1024 * 1024
FORMAT = 1

INBOX_LABEL = "eventrules.io/inbox"
TIME_LABEL = "eventrules.io/time"
SIZE_LABEL = "eventrules.io/size"
SCHEDULE_LABEL = "eventrules.io/schedule"
CRON_LABEL = "eventrules.io/cron"
FOR_PREFIX = "for.eventrules.io/"

_METADATA_BYTES = 1024  # About what an empty delivery takes.
_MAX_FORM_FIELDS = 10_000
_LATEST_TIME = 2**35
_NO_UTF8 = "the body is not UTF-8"
_NO_FORM = (
    f"the body is not a form of up to {_MAX_FORM_FIELDS:,} fields, though its Content-Type"
    " says so; for JSON, send Content-Type: application/json"
)
_MOST_PARSED = 2  # Bodies. A parsed one can take 30 times its size.

Fields = dict[str, str | list[str]]  # Of a form or a query. A key that repeats has a list.


class BadBody(EventrulesError):
    """The body is not what its type says. The text quotes none of it."""


class BodyType(StrEnum):
    JSON = "json"
    FORM = "form"
    TEXT = "text"

    @classmethod
    def of(cls, media_type: str) -> "BodyType":
        """`media_type` is in lower case, and has no parameters."""
        if media_type == "application/json" or media_type.endswith("+json"):
            return cls.JSON
        return cls.FORM if media_type == "application/x-www-form-urlencoded" else cls.TEXT


class RequestHead(msgspec.Struct, frozen=True, omit_defaults=True):
    """What is kept of a request, beside its body."""

    path: str
    type: BodyType
    headers: dict[str, str] = {}
    query: Fields = {}


class InboxName(NamedTuple):
    """Which deliveries are an engine's: those in its Lease's namespace that name that Lease."""

    namespace: str
    lease: str

    @property
    def labels(self) -> dict[str, str]:
        return {INBOX_LABEL: self.lease if is_label_value(self.lease) else digest(self.lease)[:32]}

    def coverage(self, resource: Resource) -> Coverage:
        return Coverage(resource, self.namespace, LabelSelector.from_map(self.labels))

    def selector_for(self, rule: Rule) -> LabelSelector:
        return LabelSelector.from_map(self.labels | _wanted_by([rule.name], rule.watch.level_event))


NO_INBOX = InboxName("", "")  # Of a delivery that is only previewed.


class _Data(msgspec.Struct):
    format: int
    body: str = ""
    head: str = ""


def request_delivery(
    inbox: InboxName,
    head: RequestHead,
    body: bytes,
    request_id: str,
    rules: Collection[str],
    now: datetime,
) -> Located:
    """Requests with the same path and id have the same name."""
    encoded = msgspec.json.encode(head)
    data = {"body": _base64(body), "format": FORMAT, "head": _base64(encoded)}
    labels = _wanted_by(rules, Event.REQUEST)
    name = f"request-{digest([inbox.lease, head.path, request_id])[:32]}"
    return _delivery(inbox, name, now, len(body) + len(encoded), labels, data)


def tick_delivery(inbox: InboxName, rule: Rule, tick: datetime, *, is_wanted: bool) -> Located:
    """One that is not wanted only records that the schedule has got so far."""
    assert isinstance(rule.watch.source, Schedule)
    labels = {SCHEDULE_LABEL: rule.name, CRON_LABEL: cron_digest(rule.watch.source)}
    labels |= _wanted_by([rule.name] if is_wanted else [], Event.SCHEDULE)
    name = f"tick-{digest([inbox.lease, rule.name, int(tick.timestamp())])[:32]}"
    return _delivery(inbox, name, tick, 0, labels, {"format": FORMAT})


def cron_digest(schedule: Schedule) -> str:
    return digest([schedule.cron.text, str(schedule.zone)])[:12]


def time_of(labels: Mapping[str, str]) -> datetime:
    return datetime.fromtimestamp(min(_number(labels, TIME_LABEL), _LATEST_TIME), UTC)


def size_of(labels: Mapping[str, str]) -> int:
    return _number(labels, SIZE_LABEL)


def request_of(delivery: Object) -> dict[str, Any]:
    """What expressions see as `request`."""
    try:
        data = msgspec.convert(delivery.get("data"), _Data)
        if data.format != FORMAT:
            raise PlanError(f"the delivery has format {data.format}; this version reads {FORMAT}")
        head, body = _parsed(data.head, data.body)
    except (msgspec.MsgspecError, ValueError, RecursionError, BadBody):
        raise PlanError("the delivery is damaged, or no engine has written it") from None
    return {"body": body, "headers": head.headers, "query": head.query}


@lru_cache(maxsize=_MOST_PARSED)
def _parsed(stored_head: str, stored_body: str) -> tuple[RequestHead, Any]:
    head = msgspec.json.decode(msgspec.convert(stored_head, bytes), type=RequestHead)
    return head, parse_body(msgspec.convert(stored_body, bytes), head.type)


def parse_body(body: bytes, body_type: BodyType) -> Any:
    """An empty body is null. Raises BadBody."""
    try:
        if not body:
            return None
        if body_type is BodyType.TEXT:
            return body.decode()
        if body_type is BodyType.FORM:
            return _parse_form(body.decode())
        value = msgspec.json.decode(body.removeprefix(BOM_UTF8))
        check_size(value)
    except UnicodeDecodeError:
        raise BadBody(_NO_UTF8) from None
    except (UnusableValue, RecursionError):
        raise BadBody("the body is nested too deeply") from None
    except msgspec.MsgspecError:
        raise BadBody("the body is not JSON, though its Content-Type says so") from None
    return value


def fields_of(pairs: Collection[tuple[str, str]]) -> Fields:
    lists: dict[str, list[str]] = {}
    for key, value in pairs:
        lists.setdefault(key, []).append(value)
    return {key: values if values[1:] else values[0] for key, values in lists.items()}


def _parse_form(text: str) -> Fields:
    # curl calls any body a form, and JSON that holds a = would pass for one.
    if text.lstrip().startswith(("{", "[")):
        raise BadBody(_NO_FORM)
    try:
        return fields_of(
            parse_qsl(
                text,
                keep_blank_values=True,
                strict_parsing=True,
                errors="strict",
                max_num_fields=_MAX_FORM_FIELDS,
            )
        )
    except ValueError as error:
        raise BadBody(_NO_UTF8 if isinstance(error, UnicodeDecodeError) else _NO_FORM) from None


def _delivery(
    inbox: InboxName, name: str, time: datetime, size: int, labels: dict[str, str], data: Object
) -> Located:
    numbers = {TIME_LABEL: str(int(time.timestamp())), SIZE_LABEL: str(size + _METADATA_BYTES)}
    metadata = {
        "name": name,
        "namespace": inbox.namespace,
        "labels": inbox.labels | numbers | labels,
    }
    head = {"apiVersion": DELIVERIES.api_version, "kind": DELIVERIES.kind, "metadata": metadata}
    return Located(DELIVERIES, {**head, "revision": 0, "data": data})


def _wanted_by(rules: Collection[str], event: Event) -> dict[str, str]:
    return {FOR_PREFIX + rule: event.value for rule in rules}


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _number(labels: Mapping[str, str], key: str) -> int:
    text = labels.get(key, "")
    return int(text) if text.isdecimal() else 0
