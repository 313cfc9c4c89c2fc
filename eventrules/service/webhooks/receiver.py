"""Answers one request: checks it, asks which rules may want it, and stores it for them."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Sequence
from http import HTTPStatus

from aiohttp import web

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
from eventrules.service.webhooks.auth import Verifier

_BODY_SECONDS = 10.0


class _Refusal(Exception):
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
    def __init__(self, deliveries: Deliveries) -> None:
        self._deliveries = deliveries
        self._settings = deliveries.settings
        self._rules: Sequence[Rule] = ()
        self._paths: dict[str, _Path] = {}
        self._follow_rules()

    async def answer(self, request: web.BaseRequest) -> web.Response:
        try:
            status, text = await self._take(request)
            response = web.Response(status=status, text=f"{text}\n")
        except _Refusal as refusal:
            status, text = refusal.status, str(refusal)
            response = web.Response(status=status, text=f"{text}\n", headers=refusal.headers)
        self._deliveries.answers[status] += 1
        path = request.path if request.path in self._paths else "(another)"
        log(logging.DEBUG, "request answered", path=path, status=int(status), answer=text)
        return response

    async def _take(self, request: web.BaseRequest) -> tuple[HTTPStatus, str]:
        self._follow_rules()
        if (path := self._paths.get(request.path)) is None:
            raise _Refusal(HTTPStatus.NOT_FOUND, "no rule has this path")
        if request.method != "POST":
            raise _Refusal(HTTPStatus.METHOD_NOT_ALLOWED, "send a POST", {"Allow": "POST"})
        body, now = await self._verified_body(request, path.verifier), self._settings.clock.now()
        request_id = path.verifier.id_of(request.headers, body)
        head, body = _parts_to_keep(request, body, path)
        inbox = self._deliveries.inbox

        def delivery(rules: Sequence[Rule]) -> Located:
            names, place = [rule.name for rule in rules], inbox.name if inbox else NO_INBOX
            return request_delivery(place, head, body, request_id, names, now)

        unstored = delivery([])
        wanting = [each.rule for each in path.matchers if not each.decide_early(unstored, now)]
        answer = HTTPStatus.OK, "a dry run has shown it" if wanting else "no rule wants it"
        if acting := [rule for rule in wanting if not self._settings.only_reports(rule)]:
            assert inbox
            try:
                is_new = await inbox.store(delivery(acting))
            except NotStored as error:
                wait = {"Retry-After": str(error.retry_after)}
                raise _Refusal(HTTPStatus.SERVICE_UNAVAILABLE, str(error), wait) from None
            answer = (
                HTTPStatus.ACCEPTED,
                f"{'' if is_new else 'already '}stored as {unstored.ref.name}",
            )
        for rule in (each.rule for each in path.matchers):
            if self._settings.only_reports(rule):
                await self._deliveries.show(rule, unstored)
        return answer

    async def _verified_body(self, request: web.BaseRequest, verifier: Verifier) -> bytes:
        if verifier.accepts_headers(request.headers, self._settings.clock.now()):
            body = await _read_body(request)
            if verifier.accepts_body(request.headers, body):
                return body
        raise _Refusal(HTTPStatus.UNAUTHORIZED, "the credential is missing, wrong or too old")

    def _follow_rules(self) -> None:
        if (rules := self._deliveries.rules) is self._rules:
            return
        by_webhook: dict[Webhook, list[Matcher]] = defaultdict(list)
        for rule in rules:
            if webhook := rule.watch.webhook:
                by_webhook[webhook].append(Matcher(rule, DELIVERIES, self._settings.started))
        self._rules = rules
        self._paths = {each.path: _Path(each, matchers) for each, matchers in by_webhook.items()}
        for name, path in self._paths.items():
            if problem := path.verifier.problem:
                log(logging.ERROR, "webhook accepts nothing", path=name, error=problem)


async def _read_body(request: web.BaseRequest) -> bytes:
    too_large = _Refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "the body is over 1 MiB")
    if (request.content_length or 0) > MAX_BODY_BYTES:
        raise too_large
    try:
        async with asyncio.timeout(_BODY_SECONDS):
            await request.content.readexactly(MAX_BODY_BYTES + 1)
    except asyncio.IncompleteReadError as whole:
        return whole.partial
    except TimeoutError:
        raise _Refusal(HTTPStatus.REQUEST_TIMEOUT, "the body did not come in time") from None
    raise too_large


def _parts_to_keep(request: web.BaseRequest, body: bytes, path: _Path) -> tuple[RequestHead, bytes]:
    sent = SentRequest(list(request.headers.items()), list(request.query.items()), body)
    try:
        return path.reader.read(sent)
    except BadBody as error:
        raise _Refusal(HTTPStatus.BAD_REQUEST, str(error)) from None
