from concurrent.futures import ThreadPoolExecutor

import pytest
import urllib3

from tests.support.waiting import eventually, wait_for


@pytest.fixture
def post(endpoint):
    with urllib3.connection_from_url(endpoint.url, retries=False, timeout=60) as pool:
        yield lambda **options: pool.request("POST", "/hook", json={"a": 1}, **options)


def test_it_records_requests_and_replies_as_told(endpoint, post):
    endpoint.reply_with(500, 429)
    assert [post().status for _ in range(3)] == [500, 429, 200]
    call = endpoint.requests[0]
    assert (call.method, call.path, call.json) == ("POST", "/hook", {"a": 1})
    assert call.headers["content-type"] == "application/json"


async def test_it_hangs_until_released(endpoint, post):
    endpoint.hang()
    with ThreadPoolExecutor() as threads:
        reply = threads.submit(post)
        await eventually(lambda: endpoint.requests)
        answered_early = reply.done()
        endpoint.release()
    assert (answered_early, reply.result().status) == (False, 200)


def test_it_redirects(endpoint, post):
    endpoint.redirect("/elsewhere")
    assert post(redirect=False).get_redirect_location() == "/elsewhere"


def test_it_floods(endpoint, post):
    endpoint.flood()
    with post(preload_content=False) as reply:
        assert len(reply.read(10_000_000)) == 10_000_000


def test_waiting_for_what_never_comes_fails():
    with pytest.raises(AssertionError, match=r"still gave \[\]"):
        wait_for(list, timeout=0)
