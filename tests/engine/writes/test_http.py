"""A host beyond loopback goes only to a stand-in for aiohttp, or to a proxy that ends here."""

import gzip
import socket
from types import SimpleNamespace

import aiohttp
import pytest
from yarl import URL

from eventrules.cluster.http.tls import proxy_failure
from eventrules.engine.errors import Failure
from eventrules.engine.writes.http import HttpSender
from eventrules.planning.actions import HttpCall
from tests.support.forward_proxy import ForwardProxy, set_proxy_variables

PROXY = "http://127.0.0.1:3128"


async def send(url, timeout=60, *, wants_reply=False):
    outbound = HttpSender()
    call = HttpCall("POST", url, {"X-Key": "s3cret"}, b"{}", timeout, wants_reply)
    try:
        return await outbound.send(call)
    finally:
        await outbound.close()


@pytest.fixture
def failure_through(monkeypatch):
    async def failure_through(proxy, scheme, timeout=60):
        set_proxy_variables(monkeypatch, **{f"{scheme}_proxy": proxy})
        with pytest.raises(Failure) as caught:
            await send(f"{scheme}://hooks.invalid/s3cret", timeout)
        assert "s3cret" not in str(caught.value)
        return caught.value

    return failure_through


@pytest.fixture
def proxy_chosen(monkeypatch):
    """Sends nothing."""

    class Chosen(Exception):
        pass

    def request(*_, proxy, **__):
        raise Chosen(proxy and str(proxy))

    async def proxy_chosen(url, **variables):
        set_proxy_variables(monkeypatch, **variables)
        with pytest.raises(Chosen) as caught:
            await send(url)
        return caught.value.args[0]

    monkeypatch.setattr(aiohttp.ClientSession, "request", request)
    return proxy_chosen


@pytest.mark.parametrize(
    ("host", "no_proxy", "proxied"),
    [
        ("192.0.2.7", "192.0.2.0/24", False),
        ("192.0.2.7", "198.51.100.0/24", True),
        ("192.0.2.7", "192.0.2.7", False),
        ("[2001:db8::1]", "2001:db8::/32", False),
        ("[2001:db8::1]", "2001:db8::1", False),
        ("[::ffff:192.0.2.7]", "192.0.2.0/24", False),
        ("hooks.corp.invalid", "corp.invalid", False),
        ("hooks.corp.invalid", ".corp.invalid", False),
        ("hooks.corp.invalid", "*.corp.invalid", False),
        ("corp.invalid", ".corp.invalid", True),
        ("corp.invalid:8080", "corp.invalid:8080", False),
        ("corp.invalid", "other.invalid,*", False),
        ("Hooks.CORP.invalid", "corp.invalid", False),
        ("xn--bcher-kva.invalid", "bücher.invalid", False),
        ("a.xn--bcher-kva.invalid", ".bücher.invalid", False),
        ("corp.invalid.", ":80,a..b", True),
        ("LocalHost", "", False),
    ],
)
async def test_no_proxy_means_what_it_does_to_kubectl(proxy_chosen, host, no_proxy, proxied):
    chosen = await proxy_chosen(f"http://{host}/", HTTP_PROXY=PROXY, NO_PROXY=no_proxy)
    assert chosen == (PROXY if proxied else None)


async def test_each_scheme_has_its_variable_and_upper_case_wins(proxy_chosen):
    variables = {"HTTPS_PROXY": PROXY, "https_proxy": "127.0.0.1:1"}
    assert await proxy_chosen("https://hooks.invalid", **variables) == PROXY
    assert await proxy_chosen("http://hooks.invalid", **variables) is None


async def test_an_unusable_proxy_does_not_matter_to_an_exempt_host(proxy_chosen):
    variables = {"HTTP_PROXY": "socks5://127.0.0.1:1080", "NO_PROXY": "hooks.invalid"}
    assert await proxy_chosen("http://hooks.invalid", **variables) is None


@pytest.mark.parametrize(
    ("value", "problem"),
    [
        ("socks5://me:s3cret@{}", "names a SOCKS proxy"),
        ("gopher://me:s3cret@{}", "is not a proxy's URL"),
        ("http://me:s3cret@{}x", "is not a proxy's URL"),
        # The user and the start of the password would pass for a host and a port.
        ("http://{}/s3cret@127.0.0.1", "is not a proxy's URL"),
        ("http://{}#s3cret@127.0.0.1", "is not a proxy's URL"),
    ],
)
async def test_an_unusable_variable_is_named(failure_through, value, problem):
    async with ForwardProxy() as proxy:
        failure = await failure_through(value.format(proxy.address), "http")
    assert str(failure).startswith(f"http_proxy {problem}")
    assert (failure.transient, proxy.requests) == (False, [])


@pytest.mark.parametrize("scheme", ["http", "https"])
async def test_a_proxy_that_is_down_is_blamed(failure_through, scheme):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        failure = await failure_through(f"http://me:s3cret@{address}", scheme)
    assert str(failure) == f"cannot connect to the proxy http://{address}: connection refused"
    assert (failure.transient, failure.may_have_landed) == (True, False)


@pytest.mark.parametrize(
    ("scheme", "status", "message"),
    [
        ("https", 403, "the proxy {} answered 403"),
        ("https", 407, "the proxy {} answered 407"),
        ("http", 407, "the proxy {} answered 407"),
        ("http", 502, "the endpoint or the proxy {} answered 502"),
    ],
)
async def test_a_proxy_that_refuses_is_blamed(failure_through, scheme, status, message):
    async with ForwardProxy(status) as proxy:
        failure = await failure_through(f"http://me:s3cret@{proxy.address}", scheme)
    assert str(failure) == message.format(f"http://{proxy.address}")
    assert (failure.transient, failure.may_have_landed) == (True, False)


async def test_a_timeout_names_the_proxy(failure_through):
    async with ForwardProxy(status=None) as proxy:
        failure = await failure_through(f"http://me:s3cret@{proxy.address}", "https", timeout=0.1)
    either = f"the endpoint or the proxy http://{proxy.address}"
    assert str(failure) == f"{either} did not answer within 0.1 s"


def test_a_proxys_unknown_name_is_blamed_on_the_proxy():
    target = SimpleNamespace(host="proxy.invalid", port=3128)
    error = aiohttp.ClientConnectorDNSError(target, socket.gaierror(socket.EAI_NONAME, ""))
    assert proxy_failure(URL("http://me:s3cret@proxy.invalid:3128"), error) == (
        "cannot connect to the proxy http://proxy.invalid:3128: its host name does not resolve"
    )


@pytest.mark.parametrize(
    ("content_type", "sent", "body"),
    [
        ("application/json; charset=utf-8", b'{"a": [1]}', {"a": [1]}),
        ("Application/Vnd.Github+JSON", b"7", 7),
        ("application/json", b"", None),
        ("text/plain", '{"é": 1}'.encode(), '{"é": 1}'),
        ("application/x-www-form-urlencoded", b"a=1", "a=1"),
        pytest.param("text/plain", b"x" * 65536, "x" * 65536, id="64 KiB"),
    ],
)
async def test_a_reply_is_json_only_if_it_says_so(endpoint, content_type, sent, body):
    endpoint.reply_with(201)
    endpoint.set_body(sent, {"Content-Type": content_type})
    reply = await send(endpoint.url, wants_reply=True)
    assert (reply.value, reply.fault) == ({"status": 201, "body": body}, "")
    assert endpoint.requests[0].headers["Accept-Encoding"] == "identity"


@pytest.mark.parametrize(
    ("sent", "headers", "fault"),
    [
        (b"<html>", {}, "is not JSON"),
        (b'"\\ud800"', {}, "is not JSON"),
        (b"1e999", {}, "is not JSON"),
        (b"[" * 30_000 + b"]" * 30_000, {}, "is nested too deeply"),
        (b"\xff", {"Content-Type": "text/plain"}, "is not UTF-8"),
        (b"1" * 65537, {}, "is over 64 KiB"),
        (gzip.compress(b"1"), {"Content-Encoding": "gzip"}, "is compressed"),
    ],
    ids=range(7),
)
async def test_a_call_with_an_unusable_body_has_succeeded(endpoint, sent, headers, fault):
    endpoint.set_body(sent, headers)
    reply = await send(endpoint.url, wants_reply=True)
    assert reply.status == 200 and reply.fault.startswith(f"the body {fault}")


async def test_an_endless_body_is_read_only_to_the_limit(endpoint):
    endpoint.flood()
    assert "is over 64 KiB" in (await send(endpoint.url, wants_reply=True)).fault


async def test_a_body_that_is_cut_off_is_retried_only_if_it_is_wanted(endpoint):
    endpoint.set_body(b"12", {"Content-Length": "3"})
    assert await send(endpoint.url) is None
    with pytest.raises(Failure, match="was cut off") as caught:
        await send(endpoint.url, wants_reply=True)
    assert (caught.value.transient, caught.value.may_have_landed) == (True, True)


async def test_the_timeout_covers_a_wanted_body(endpoint):
    endpoint.hang(after_headers=True)
    endpoint.set_body(7)
    with pytest.raises(Failure, match="did not answer within"):
        await send(endpoint.url, 0.2, wants_reply=True)
