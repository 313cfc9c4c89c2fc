"""The bounds of a port, whatever its handler does."""

import asyncio
import gc
import logging
import random
import socket
import tracemalloc
from collections import Counter
from contextlib import AsyncExitStack

import pytest
import uvloop
from aiohttp import web

from eventrules.service import loop_share
from eventrules.service.address import Address
from eventrules.service.listener import Listener, ListenerBounds
from tests.support.raw_http import Caller, call, chunked, head
from tests.support.waiting import eventually

KIB = 1024
HELLO = head(5) + b"hello"
UNFINISHED = head(300 * KIB) + bytes(240 * KIB)


def padded(count, length=5):
    return head(length, **{f"X_{number}": "x" * 8000 for number in range(count)})


class Port:
    """Its handler reads the body, waits until `working` is set, and answers 202."""

    def __init__(self, stack):
        self.working = asyncio.Event()
        self.working.set()
        self.begun, self.read, self.done = 0, 0, []
        self.answers = Counter()
        self._stack = stack

    async def open(self, **bounds):
        self.listener = Listener(self._handle, self.answers, ListenerBounds(**bounds))
        await self._stack.enter_async_context(
            self.listener.open(Address("127.0.0.1", 0), "--webhooks")
        )
        self.number = self.listener.addresses[0].port

    async def connect(self, data=b""):
        caller = await Caller.connect(self.number, data)
        self._stack.callback(caller.hang_up)
        return caller

    async def begin(self, data):
        """Returns once the handler has the request."""
        before, caller = self.begun, await self.connect(data)
        await eventually(lambda: self.begun > before)
        return caller

    async def _handle(self, request):
        self.begun += 1
        if request.path == "/broken":
            raise ValueError(request.headers["Authorization"])
        if request.path == "/refused":
            return web.Response(status=401)
        body = bytearray()
        while piece := await request.content.readany():
            body += piece
            self.read += len(piece)
        await self.working.wait()
        self.done.append(len(body))
        return web.Response(status=202)


@pytest.fixture
async def port(caplog):
    caplog.set_level(logging.DEBUG)
    async with AsyncExitStack() as stack:
        yield Port(stack)
    gc.collect()  # A task that failed unseen is logged only now.
    records = [each for when in ("call", "teardown") for each in caplog.get_records(when)]
    assert [each.getMessage() for each in records if each.name != "eventrules"] == []


async def test_a_connection_carries_one_request(port):
    await port.open()
    caller = await port.connect(HELLO * 3)
    assert (await caller.answer()).headers["Connection"] == "close"
    assert (await caller.answer(), port.done, port.answers) == (None, [5], {202: 1})


@pytest.mark.parametrize("sent", [b"", HELLO[:20], HELLO[:-1]], ids=["nothing", "headers", "body"])
async def test_a_request_that_does_not_come_in_time_gets_a_408(port, sent):
    await port.open(request_seconds=0.1)
    caller = await port.connect(sent)
    assert ((await caller.answer()).status, await caller.answer()) == (408, None)
    assert (port.done, port.answers) == ([], {408: 1})


async def test_a_complete_request_has_no_deadline(port):
    await port.open(request_seconds=0.5)
    port.working.clear()
    caller = await port.begin(HELLO)
    assert (await call(port.number, b"")).status == 408
    port.working.set()
    assert (await caller.answer()).status == 202


async def test_the_oldest_incomplete_requests_make_room_for_a_sender(port):
    await port.open(connections=4)
    port.working.clear()
    complete, slow = await port.begin(HELLO), await port.begin(HELLO[:-1])
    idle = [await port.connect() for _ in range(3)]
    sender = await port.begin(HELLO)
    for each in (slow, idle[0]):
        answer = await each.answer()
        assert (answer.status, answer.headers["Retry-After"]) == (503, "5")
    port.working.set()
    idle[1].send(HELLO)
    assert [(await each.answer()).status for each in (complete, sender, idle[1])] == [202] * 3


def test_a_crowd_is_answered_in_few_turns_of_a_busy_loop():
    async def count_turns():
        async with AsyncExitStack() as stack:
            port, turns = Port(stack), 0
            await port.open()
            for _ in range(100):
                caller = socket.create_connection(("127.0.0.1", port.number))
                stack.enter_context(caller).sendall(HELLO)
            while len(port.done) < 100 and turns < 1000:
                await asyncio.sleep(0)
                turns += 1
            return turns

    assert uvloop.run(count_turns()) < 20


async def test_a_request_counts_until_it_is_handled_though_its_client_has_hung_up(port):
    await port.open(connections=1)
    port.working.clear()
    (await port.begin(HELLO)).hang_up()
    assert (await call(port.number, b"")).status == 503
    port.working.set()
    await eventually(lambda: port.done == [5])
    assert (await call(port.number, HELLO)).status == 202


async def test_large_requests_share_a_budget_that_keeps_out_no_small_one(port):
    await port.open(size=250 * KIB)
    port.working.clear()
    large = head(100 * KIB) + bytes(100 * KIB)
    small, oldest = await port.begin(HELLO[:-1]), await port.begin(large[:-1])
    newer = [await port.begin(large) for _ in range(2)]
    assert (await oldest.answer()).status == 503
    await eventually(lambda: port.read >= 300 * KIB)
    assert (await call(port.number, large)).status == 503
    small.send(HELLO[-1:])
    port.working.set()
    assert [(await each.answer()).status for each in (small, *newer)] == [202] * 3
    assert (await call(port.number, large)).status == 202


async def test_headers_are_limited_apart_from_the_body(port):
    await port.open()
    assert (await call(port.number, padded(4, 500 * KIB) + bytes(500 * KIB))).status == 202
    assert (await call(port.number, padded(5) + b"hello")).status == 431
    assert port.done == [500 * KIB]


async def test_a_refused_client_can_finish_sending_and_read_its_answer(port):
    await port.open()
    reader, writer = await asyncio.open_connection("127.0.0.1", port.number)
    writer.write(head(30_000 * KIB, "/refused") + bytes(30_000 * KIB))
    await writer.drain()
    assert (await reader.readline(), port.answers) == (b"HTTP/1.1 401 Unauthorized\r\n", {401: 1})
    writer.close()


@pytest.mark.parametrize(
    ("size", "sent"),
    [
        (100 * KIB, UNFINISHED),
        (2**30, UNFINISHED),
        (2**30, UNFINISHED.replace(b"/hook", b"/refused")),
        (2**30, HELLO + UNFINISHED),
        (2**30, head(40 * KIB) + bytes(40 * KIB) + UNFINISHED),
        (2**30, padded(30)),
    ],
    ids=["over budget", "hung up", "refused", "second", "second after a body", "headers"],
)
async def test_abandoned_requests_do_not_wait_for_the_garbage_collector(port, size, sent):
    await port.open(size=size)
    gc.disable()
    tracemalloc.start()
    try:
        for _ in range(100):
            caller = await Caller.connect(port.number, sent)
            caller.transport.close()
            await caller.answer()
        await port.listener.drain()
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
        gc.enable()
    assert peak < 12 * KIB * KIB  # Half of what was sent.


async def test_a_request_that_is_closed_for_room_frees_its_memory_at_once(port):
    await port.open(size=500 * KIB)
    for _ in range(50):
        await port.begin(head(400 * KIB))
    tracemalloc.start()
    try:
        for each in list(port.listener._connections):  # As in one turn of the loop.
            each.data_received(bytes(300 * KIB))
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert held < 1000 * KIB


async def test_tiny_chunks_cannot_take_the_event_loop(port, monkeypatch):
    monkeypatch.setattr(loop_share, "_BURST_SECONDS", 0.01)
    await port.open(size=2**30)
    caller, piece = await port.connect(head(Transfer_Encoding="chunked")), b"1\r\nx\r\n" * 50_000
    async with asyncio.timeout(60):
        while not caller.is_closed:
            if not caller.transport.get_write_buffer_size():
                caller.send(piece)
            await asyncio.sleep(0)
    assert port.answers == {503: 1}


@pytest.mark.parametrize(
    "sent",
    [
        b"\x16\x03\x01\x02\x00\x01\x00\x01\xfc\x03\x03",
        b"POST /hook HTTP/9\r\n\r\n",
        head(-1),
        head(5, Transfer_Encoding="chunked") + chunked(b"hello"),
        head(Transfer_Encoding="chunked") + b"zz\r\n",
        head(Authorization="x" * 9000),
        head(Authorization="a\0b"),
        head(**{f"X_{number}": "x" for number in range(200)}),
        head(path="/" + "x" * 9000),
        head(path="http://[::1/hook"),
        head(path="http://here:port/hook"),
        head(path="http://here:99999/hook"),
        head(path="here:99999", method="CONNECT"),
    ],
    ids=lambda sent: repr(sent[:50]),
)
async def test_malformed_http_gets_a_400_and_no_log_line(port, sent):
    await port.open()
    assert ((await call(port.number, sent)).status, port.done) == (400, [])


@pytest.mark.parametrize("end", ["\r", "\n", "x" * 9000], ids=["CR", "LF", "too long"])
async def test_the_answer_to_malformed_http_quotes_no_credential(port, end):
    await port.open()
    answer = await call(port.number, head(Authorization=f"Bearer hunter2{end}"))
    assert (answer.status, "hunter2" in answer.text) == (400, False)


async def test_the_host_in_a_target_is_ignored(port):
    await port.open()
    assert (await call(port.number, head(path="http://xn--/hook"))).status == 202


async def test_a_body_that_turns_malformed_is_never_complete(port):
    await port.open(request_seconds=0.5)
    caller = await port.begin(head(Transfer_Encoding="chunked") + b"1\r\nx\r\n")
    caller.send(b"zz\r\n0\r\n\r\n")
    assert ((await caller.answer()).status, port.done) == (408, [])


async def test_damaged_requests_are_all_answered(port):
    await port.open(request_seconds=0.3)
    chance = random.Random(1)
    whole = [
        head(path="http://user@here:80/hook?a=%ff#b", Transfer_Encoding="chunked") + chunked(b"x"),
        head(5, Connection="upgrade", Upgrade="websocket", Content_Encoding="gzip") + b"hello",
        head(path="[::1]:80", method="CONNECT"),
    ]

    def damaged():
        data = bytearray(chance.choice(whole))
        for _ in range(chance.randint(0, 2)):
            data[chance.randrange(len(data))] = chance.choice(b"\0\r\n :/[]@%\xff9x")
        return bytes(data)

    for _ in range(3):
        answers = await asyncio.gather(*(call(port.number, damaged()) for _ in range(200)))
        assert {each and each.status for each in answers} - {408} == {202, 400}


async def test_a_fault_of_the_handler_is_logged_without_its_text(port, caplog):
    await port.open()
    answer = await call(port.number, head(path="/broken", Authorization="hunter2"))
    (record,) = [each for each in caplog.records if each.levelno == logging.ERROR]
    assert (answer.status, record.fields["error"]) == (500, "ValueError")
    assert "hunter2" not in f"{answer} {vars(record)}"


async def test_draining_answers_the_requests_that_have_begun_and_takes_no_more(port):
    await port.open(silent_seconds=0.1, drain_seconds=600)
    idle, early = await port.connect(), await port.connect(HELLO[:20])
    late = await port.begin(HELLO[:-1])
    draining = asyncio.create_task(port.listener.drain())
    assert (await idle.answer()).status == 503
    with pytest.raises(ConnectionRefusedError):
        await port.connect()
    early.send(HELLO[20:])
    late.send(HELLO[-1:])
    assert [(await each.answer()).status for each in (early, late)] == [202, 202]
    await asyncio.wait_for(draining, 60)


async def test_what_outlasts_the_drain_gets_a_503():
    async with AsyncExitStack() as stack:
        port = Port(stack)
        await port.open(silent_seconds=0.1, drain_seconds=0.2)
        port.working.clear()
        callers = [await Caller.connect(port.number, each) for each in (HELLO, HELLO[:-1])]
        await eventually(lambda: port.begun == 2)
        await port.listener.drain()
    assert [(await each.answer()).status for each in callers] == [503, 503]
    assert [await each.answer() for each in callers] == [None, None]
    await eventually(lambda: len(asyncio.all_tasks()) == 1)
