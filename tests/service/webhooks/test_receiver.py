"""Each answer, over a real socket. The inbox here is a list; the live tests have the real one."""

import asyncio
import base64
import gzip
import json
import logging
from contextlib import AsyncExitStack
from urllib.parse import urlencode

import pytest

from eventrules.analysis import loading
from eventrules.engine.observer import Observer
from eventrules.engine.settings import Settings
from eventrules.planning.deliveries import FOR_PREFIX, MAX_BODY_BYTES, InboxName, request_of
from eventrules.service import loop_share
from eventrules.service.address import Address
from eventrules.service.deliveries.deliveries import Deliveries
from eventrules.service.deliveries.inbox import DEFAULT_BOUNDS, NotStored
from eventrules.service.listener import Listener
from eventrules.service.webhooks import receiver
from tests.support.deliveries import BY_TOKEN, TOKEN, webhook_rule
from tests.support.raw_http import Caller, call, chunked, head
from tests.support.signatures import github_headers

SAY = {"log": "{{ request.body }}"}
JSON = {"Content_Type": "application/json"}
FORM = {"Content_Type": "application/x-www-form-urlencoded"}
BEARER = {"Authorization": f"Bearer {TOKEN}"}
BY_GITHUB = {"github": {"fromEnv": "HOOK_TOKEN"}}


class Hook:
    def __init__(self, stack, folder):
        self.stored, self.refusal = [], None
        settings = Settings(inbox=InboxName("ns", "lease"), serves_webhooks=True)
        self.deliveries = Deliveries(None, settings, Observer(), DEFAULT_BOUNDS)
        self.deliveries.inbox.store = self._store
        self._stack, self._path = stack, folder / "rules.yaml"

    def load(self, rules):
        self._path.write_text(rules)
        self.deliveries.set_rules(loading.load([self._path]))

    async def open(self, rules=None):
        self.load(rules or webhook_rule(SAY))
        listener = Listener(receiver.Receiver(self.deliveries).answer, self.deliveries.answers)
        await self._stack.enter_async_context(listener.open(Address("127.0.0.1", 0), "--webhooks"))
        self.port = listener.addresses[0].port

    async def post(self, body=b"", **headers):
        return await call(self.port, head(len(body), **BEARER | headers) + body)

    def requests(self):
        return [request_of(each.object) for each in self.stored]

    def rules_named(self):
        keys = [key for each in self.stored for key in each.labels if FOR_PREFIX in key]
        return [key.removeprefix(FOR_PREFIX) for key in keys]

    async def _store(self, delivery):
        if self.refusal:
            raise self.refusal
        self.stored.append(delivery)
        return True


@pytest.fixture
async def hook(tmp_path, monkeypatch):
    monkeypatch.setenv("HOOK_TOKEN", TOKEN)
    async with AsyncExitStack() as stack:
        yield Hook(stack, tmp_path)


@pytest.mark.parametrize(
    ("headers", "body", "value"),
    [
        (JSON, b'{"a": [1]}', {"a": [1]}),
        ({"Content_Type": "Application/CloudEvents+JSON ; charset=utf-8"}, b"1", 1),
        ({"Content_Type": "application/json; " + "(" * 5000}, b"1", 1),
        (JSON, b"", None),
        (JSON, b"\xef\xbb\xbf[1]", [1]),
        (FORM, b"a=1&b=%C3%A9&a=2", {"a": ["1", "2"], "b": "é"}),
        (FORM, b"payload=1", {"payload": "1"}),
        ({}, b'{"a": 1}', '{"a": 1}'),
        ({}, b"x" * MAX_BODY_BYTES, "x" * MAX_BODY_BYTES),
    ],
    ids=["json", "+json", "odd parameter", "empty", "BOM", "form", "payload", "text", "largest"],
)
async def test_202_stores_the_body_as_its_type_says(hook, headers, body, value):
    await hook.open()
    answer = await hook.post(body, **headers)
    assert (answer.status, answer.text) == (202, f"stored as {hook.stored[0].ref.name}\n")
    assert hook.requests() == [{"body": value, "headers": {}, "query": {}}]


async def test_200_stores_nothing_and_202_names_only_the_rules_that_may_want_it(hook):
    await hook.open(
        webhook_rule(SAY, name="a", filter={"when": "request.body == 'a'"})
        + webhook_rule(SAY, name="b", filter={"when": "request.body == 'b'"})
    )
    assert [(await hook.post(body)).status for body in (b"c", b"b")] == [200, 202]
    assert (hook.rules_named(), hook.deliveries.answers) == (["b"], {200: 1, 202: 1})


@pytest.mark.parametrize(
    ("headers", "body", "cause"),
    [
        (JSON, b"hunter2", "not JSON"),
        (JSON, b'"\\ud800"', "not JSON"),
        (JSON, b"1" * 5000, "not JSON"),
        (JSON, b"[" * 101 + b"1" + b"]" * 101, "nested too deeply"),
        (JSON, b"[" * MAX_BODY_BYTES, "nested too deeply"),
        (FORM, b'{"hunter2": 1}', "not a form"),
        (FORM, b'{"url": "/a?hunter2=1"}', "not a form"),
        (FORM, b"a=caf%E9", "not UTF-8"),
        (FORM, b"a=1&" * 10_000 + b"a=1", "not a form"),
        ({}, b"\xff", "not UTF-8"),
        (JSON | {"Content_Encoding": "gzip"}, gzip.compress(bytes(5 * MAX_BODY_BYTES)), "compress"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
async def test_400_says_what_is_wrong_with_the_body(hook, headers, body, cause):
    await hook.open()
    answer = await hook.post(body, **headers)
    assert (answer.status, hook.stored) == (400, [])
    assert cause in answer.text
    assert "hunter2" not in answer.text


@pytest.mark.parametrize("rules", [webhook_rule(SAY), webhook_rule(SAY, auth=BY_GITHUB)])
async def test_401_comes_before_the_body_is_parsed(hook, rules):
    await hook.open(rules)
    wrong = {"Authorization": "Bearer no", **github_headers(b"{", "no")}
    assert ((await hook.post(b"{", **JSON, **wrong)).status, hook.stored) == (401, [])


@pytest.mark.parametrize("path", ["/", "/hook/", "/Hook", "/hook/x", "//hook", "/%ff", "/metrics"])
async def test_404_for_another_path(hook, path):
    await hook.open()
    assert (await hook.post(path=path)).status == 404


@pytest.mark.parametrize("method", ["GET", "PUT", "OPTIONS"])
async def test_405_for_another_method(hook, method):
    await hook.open()
    answer = await hook.post(method=method)
    assert (answer.status, answer.headers["Allow"]) == (405, "POST")


async def test_413_needs_no_body_if_the_length_is_given(hook):
    await hook.open()
    assert (await call(hook.port, head(MAX_BODY_BYTES + 1, **BEARER))).status == 413


async def test_a_body_in_chunks_has_the_same_limit(hook):
    await hook.open()
    top, most = head(Transfer_Encoding="chunked", **BEARER), b"x" * (MAX_BODY_BYTES - 1)
    assert (await call(hook.port, top + chunked(most, b"y"))).status == 202
    assert (await call(hook.port, top + chunked(most, b"yz"))).status == 413
    assert [each["body"] for each in hook.requests()] == [most.decode() + "y"]


async def test_503_says_when_to_try_again_but_what_no_rule_wants_still_gets_its_200(hook):
    await hook.open(webhook_rule(SAY, filter={"when": "request.body"}))
    hook.refusal = NotStored("the inbox is full", 2.5)
    answer = await hook.post(b"x")
    assert (answer.status, answer.headers["Retry-After"]) == (503, "3")
    assert (await hook.post()).status == 200


async def test_100_continue_is_only_for_a_request_that_may_be_taken(hook):
    await hook.open()
    assert (await call(hook.port, head(1, Expect="100-continue"))).status == 401
    assert (await call(hook.port, head(2**30, Expect="100-continue", **BEARER))).status == 413
    caller = await Caller.connect(hook.port, head(1, Expect="100-Continue", **BEARER))
    assert (await caller.answer()).status == 100
    caller.send(b"x")
    assert ((await caller.answer()).status, await caller.answer()) == (202, None)


async def test_the_form_of_github_is_its_payload(hook):
    await hook.open(webhook_rule(SAY, auth=BY_GITHUB))
    for payload, status in [('{"ref": "a&b é"}', 202), ("{", 400)]:
        body = urlencode({"payload": payload}).encode()
        assert (await hook.post(body, **FORM, **github_headers(body, TOKEN))).status == status
    assert [each["body"] for each in hook.requests()] == [{"ref": "a&b é"}]


async def test_only_what_a_rule_names_is_stored_and_nothing_is_logged(hook, caplog):
    caplog.set_level(logging.DEBUG)
    caplog.set_level(logging.DEBUG, "eventrules")  # An earlier command may have set its level.
    await hook.open(webhook_rule({"log": '{{ request.headers."x-a" }} {{ request.query.q }}'}))
    others = {"Cookie": "hunter2", "X_B": "hunter2", "Idempotency_Key": "hunter2\udcff"}
    await hook.post(path="/hook?q=1&key=hunter2&q=%ff", X_A="\udcffa", x_a="b", **others)
    await hook.post(path="/hunter2")
    await hook.post(Authorization="Bearer hunter2")
    kept = {"body": None, "headers": {"x-a": "\ufffda, b"}, "query": {"q": ["1", "\ufffd"]}}
    assert hook.requests() == [kept]
    stored = hook.stored[0].object
    written = [json.dumps(stored), base64.b64decode(stored["data"]["head"]).decode()]
    written += [str(vars(each)) for each in caplog.records]
    assert len(written) > 5
    assert [text for text in written if "hunter2" in text or TOKEN in text] == []


@pytest.mark.parametrize("auth", [BY_TOKEN, BY_GITHUB])
async def test_one_event_for_two_urls_is_two_deliveries_if_a_rule_tells_them_apart(hook, auth):
    await hook.open(webhook_rule({"log": "{{ request.query.stage }}"}, auth=auth))
    for query in ("stage=test", "stage=live", "stage=test&unread=1"):
        await hook.post(b"x", path=f"/hook?{query}", ce_id="1", **github_headers(b"x", TOKEN))
    test, live, again = (each.ref.name for each in hook.stored)
    assert test == again != live


async def test_a_credential_follows_a_reload(hook):
    await hook.open(webhook_rule(SAY, auth="none"))
    assert (await hook.post(Authorization="")).status == 202
    hook.load(webhook_rule(SAY))
    assert [(await hook.post(**each)).status for each in ({"Authorization": ""}, {})] == [401, 202]


async def test_paths_follow_a_reload(hook):
    await hook.open()
    assert (await hook.post(path="/new")).status == 404
    hook.load(webhook_rule(SAY, path="/new"))
    assert [(await hook.post(path=path)).status for path in ("/hook", "/new")] == [404, 202]


async def test_costly_filters_get_only_a_share_of_the_event_loop(hook, monkeypatch):
    monkeypatch.setattr(loop_share, "_BURST_SECONDS", 0.05)
    monkeypatch.setattr(receiver, "_FILTERING_SHARE", 0.0001)
    costly = {"when": "request.body[?to_string(@) == 'x']"}
    await hook.open("".join(webhook_rule(SAY, name=name, filter=costly) for name in "abc"))
    # The time runs out before the last rule, whose filter is left to the engine.
    assert (await hook.post(json.dumps([0] * 100_000).encode(), **JSON)).status == 202
    assert hook.rules_named()[-1] == "c"
    answer = await hook.post(b"not even parsed", **JSON)
    assert (answer.status, int(answer.headers["Retry-After"]) > 0) == (503, True)
    assert (await hook.post(Authorization="")).status == 401


async def test_a_dry_run_that_hangs_does_not_keep_back_the_answer(hook, monkeypatch, caplog):
    monkeypatch.setattr(receiver, "_ANSWER_SECONDS", 0.05)
    await hook.open(webhook_rule(SAY) + webhook_rule(SAY, name="trial", dryRun=True))
    hook.deliveries.show = lambda *_: asyncio.Future()
    assert ((await hook.post()).status, hook.rules_named()) == (202, ["r"])
    assert "gave up before the end of a dry run" in caplog.messages
