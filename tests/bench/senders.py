"""Clients of the port for webhooks. Each request has a connection of its own."""

import asyncio
import itertools
import json
import secrets
import time
from typing import NamedTuple

from tests.bench.load import HOOK_SECRET
from tests.support.raw_http import Caller, chunked, head
from tests.support.signatures import github_headers

MIB = 2**20
PUSH_BYTES = 10_000
_JSON = {"Content-Type": "application/json"}


class Sent(NamedTuple):
    status: int | None  # None: the connection was closed without an answer.
    text: str
    due: float
    began: float  # Later, if the harness itself is short of CPU.
    answered: float

    @property
    def seconds(self):
        return self.answered - self.due


def push_body(name):
    """JSON of many small values, as GitHub's is."""
    commit = {"id": "0" * 40, "message": "Change a file", "distinct": True, "added": ["a", "b"]}
    body = {"ref": "refs/heads/main", "after": name, "commits": [commit] * 75, "rest": ""}
    return json.dumps(body | {"rest": "x" * (PUSH_BYTES - len(json.dumps(body)))}).encode()


def signed(body):
    return head(len(body), **_JSON, **github_headers(body, HOOK_SECRET)) + body


def too_large():
    """One gives its length. The other is in chunks, so the engine must read to the limit."""
    body = bytes(2 * MIB)
    top = head(Transfer_Encoding="chunked", **_JSON, **github_headers(body, HOOK_SECRET))
    return [signed(body), top + chunked(*[bytes(MIB // 16)] * 32)]


def too_deep():
    """One is all depth. The other is wide too, so that finding its depth takes long."""
    depth = MIB // 2
    wide = b"[" + b"[]," * (MIB // 4) + b"[" * 200 + b"]" * 201
    return [signed(b"[" * depth + b"]" * depth), signed(wide)]


async def at_rate(count, per_second, send):
    """It waits for no answer, and times each from when it was due. So a stall counts in full."""

    async def timed(due):
        began = time.monotonic()
        return Sent(*await send(), due, began, time.monotonic())

    start, sending = time.monotonic(), []
    async with asyncio.TaskGroup() as tasks:
        for number in range(count):
            due = start + number / per_second
            await asyncio.sleep(due - time.monotonic())
            sending.append(tasks.create_task(timed(due)))
    return [each.result() for each in sending]


class Sender:
    """Sends to the replicas in turn."""

    def __init__(self, ports):
        self.accepted = set()  # The names of the pushes that got a 202.
        self._ports = itertools.cycle(ports)

    async def pushes(self, count, per_second):
        async def push():
            name = secrets.token_hex(20)
            status, text = await self._send(signed(push_body(name)))
            if status == 202:
                self.accepted.add(name)
            return status, text

        return await at_rate(count, per_second, push)

    async def repeat(self, requests, count, per_second):
        turns = itertools.cycle(requests)
        return await at_rate(count, per_second, lambda: self._send(next(turns)))

    async def hold(self, data, count, seconds):
        """Opens them in one second, sends `data` on each, and waits. Status 0: it was left open."""
        until = time.monotonic() + 1 + seconds

        async def wait():
            try:
                return await asyncio.wait_for(self._send(data), until - time.monotonic())
            except TimeoutError:
                return 0, ""

        return await at_rate(count, count, wait)

    async def _send(self, data):
        caller = await Caller.connect(next(self._ports), data)
        try:
            answer = await caller.answer()
        finally:
            caller.transport.close()  # It sends the rest first, as most clients do.
        return (answer.status, answer.text) if answer else (None, "")
