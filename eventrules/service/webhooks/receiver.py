"""Answers one request: checks it, asks which rules may want it, and stores it for them."""

import logging
import math
from collections import defaultdict
from collections.abc import Sequence
from http import HTTPStatus

import anyio
from aiohttp import HttpVersion11, web

from eventrules.analysis.requests import RequestReader, SentRequest
from eventrules.kube.objects import Located
from eventrules.language.rules.rule import Rule, Webhook
from eventrules.log import log
from eventrules.planning.deliveries import (
    DELIVERIES,
    MAX_BODY_BYTES,
    NO_INBOX,
    BadBody,
    RequestHead,
    request_delivery,
)
from eventrules.planning.matcher import Matcher
from eventrules.service.deliveries.deliveries import Deliveries
from eventrules.service.deliveries.inbox import NotStored
from eventrules.service.loop_share import LoopShare
from eventrules.service.webhooks.auth import Verifier

# For parsing and filtering. The inbox's rate does not bound those: a request that is malformed,
# unwanted or known is not stored, and is answered as usual when the inbox is full.
_FILTERING_SHARE = 0.2
_ANSWER_SECONDS = 8.0  # A dry run's lookups must not outlast the sender's patience.


class _Refusal(Exception):
    """Ends a request early. Its text is the answer, and quotes nothing of the request."""

    def __init__(self, status: HTTPStatus, reason: str, headers: dict[str, str] | None = None):
        super().__init__(reason)
        self.status, self.headers = status, headers


class _Path:
    """The rules on one path, and what they need of a request."""

    def __init__(self, webhook: Webhook, matchers: Sequence[Matcher]) -> None:
        self.matchers = matchers
        self.verifier = Verifier(webhook.auth)
        self.reader = RequestReader(webhook, [each.rule for each in matchers])


class Receiver:
    """The handler of the port for webhooks. It follows the rules of `deliveries`."""

    def __init__(self, deliveries: Deliveries) -> None:
        self._deliveries = deliveries
        self._settings = deliveries.settings
        self._rules: Sequence[Rule] = ()
        self._paths: dict[str, _Path] = {}
        self._filtering = LoopShare(_FILTERING_SHARE)

    async def answer(self, request: web.BaseRequest) -> web.Response:
        self._follow_rules()
        path, headers = self._paths.get(request.path), None
        try:
            status, text = await self._take(request, path)
        except _Refusal as refusal:
            status, text, headers = refusal.status, str(refusal), refusal.headers
        shown = request.path if path else "(another)"
        log(logging.DEBUG, "request answered", path=shown, status=int(status), answer=text)
        return web.Response(status=status, text=f"{text}\n", headers=headers)

    async def _take(self, request: web.BaseRequest, path: _Path | None) -> tuple[HTTPStatus, str]:
        if path is None:
            raise _Refusal(HTTPStatus.NOT_FOUND, "no rule has this path")
        if request.method != "POST":
            raise _Refusal(HTTPStatus.METHOD_NOT_ALLOWED, "send a POST", {"Allow": "POST"})
        sent = await self._verified_body(request, path.verifier)
        self._refuse_if_overloaded()
        now, deadline = self._settings.clock.now(), anyio.current_time() + _ANSWER_SECONDS
        place = self._settings.inbox or NO_INBOX
        with self._filtering.charge():
            head, body = _parts_to_keep(request, sent, path)
            request_id = path.verifier.id_of(request.headers, head.query, sent)
            unstored = request_delivery(place, head, body, request_id, [], now)
        wanting = [each.rule for each in path.matchers if self._may_want(each, unstored)]
        answer = HTTPStatus.OK, "only a dry run wants it" if wanting else "no rule wants it"
        if acting := [rule.name for rule in wanting if not self._settings.only_reports(rule)]:
            delivery = request_delivery(place, head, body, request_id, acting, now)
            answer = HTTPStatus.ACCEPTED, await self._store(delivery)
        for rule in filter(self._settings.only_reports, (each.rule for each in path.matchers)):
            with anyio.CancelScope(deadline=deadline) as showing:
                await self._deliveries.show(rule, unstored)
            if showing.cancelled_caught:
                log(logging.WARNING, "gave up before the end of a dry run", rule=rule.name)
        return answer

    async def _verified_body(self, request: web.BaseRequest, verifier: Verifier) -> bytes:
        if verifier.accepts_headers(request.headers, self._settings.clock.now()):
            body = await _read_body(request)
            if verifier.accepts_body(request.headers, body):
                return body
        raise _Refusal(HTTPStatus.UNAUTHORIZED, "the credential is missing, wrong or too old")

    def _refuse_if_overloaded(self) -> None:
        if seconds := self._filtering.wait():
            raise _unavailable("requests come faster than this replica may filter them", seconds)

    def _may_want(self, matcher: Matcher, delivery: Located) -> bool:
        """With no time left it is a yes. The engine tries the filter anyway, rule by rule."""
        if self._filtering.wait():
            return True
        with self._filtering.charge():
            return not matcher.decide_early(delivery, self._settings.clock.now())

    async def _store(self, delivery: Located) -> str:
        assert self._deliveries.inbox
        try:
            is_new = await self._deliveries.inbox.store(delivery)
        except NotStored as error:
            raise _unavailable(str(error), error.retry_after) from None
        return f"{'' if is_new else 'already '}stored as {delivery.ref.name}"

    def _follow_rules(self) -> None:
        if (rules := self._deliveries.rules) is self._rules:
            return
        by_webhook: dict[Webhook, list[Matcher]] = defaultdict(list)
        for rule in rules:
            if webhook := rule.watch.webhook:
                by_webhook[webhook].append(Matcher(rule, DELIVERIES, self._settings.started))
        self._rules = rules
        self._paths = {each.path: _Path(each, matchers) for each, matchers in by_webhook.items()}


def _unavailable(reason: str, seconds: float) -> _Refusal:
    headers = {"Retry-After": str(math.ceil(seconds))}
    return _Refusal(HTTPStatus.SERVICE_UNAVAILABLE, reason, headers)


async def _read_body(request: web.BaseRequest) -> bytes:
    """The listener bounds its time."""
    if (request.content_length or 0) <= MAX_BODY_BYTES:
        if _waits_to_send(request):
            await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        body = bytearray()
        while len(body) <= MAX_BODY_BYTES:
            if request.content.at_eof():
                return bytes(body)
            body += await request.content.readany()
    raise _Refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "the body is over 1 MiB")


def _waits_to_send(request: web.BaseRequest) -> bool:
    expects = request.headers.get("Expect", "").lower() == "100-continue"
    return expects and request.version == HttpVersion11 and not request.content.is_eof()


def _parts_to_keep(request: web.BaseRequest, body: bytes, path: _Path) -> tuple[RequestHead, bytes]:
    sent = SentRequest(list(request.headers.items()), list(request.query.items()), body)
    try:
        return path.reader.read(sent)
    except BadBody as error:
        raise _Refusal(HTTPStatus.BAD_REQUEST, str(error)) from None
