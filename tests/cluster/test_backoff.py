import time
from email.utils import formatdate

import pytest
import tenacity

from eventrules.cluster.backoff import backoff, retry_after
from eventrules.cluster.errors import ApiError, api_error


def waits(wait, errors):
    slept, errors = [], iter(errors)
    for attempt in tenacity.Retrying(wait=wait, sleep=slept.append):
        with attempt:
            if error := next(errors, None):
                raise error
    return slept


def test_waits_double_to_their_limit():
    slept = waits(backoff(1, 5), [OSError()] * 2000)
    assert slept[:5] == [1, 2, 4, 5, 5]
    assert slept[-1] == 5


def test_jitter_stays_within_the_limit_and_lasts_to_the_end():
    slept = waits(backoff(0.8, 30, jitter=True), [ApiError(500)] * 7)
    for step, seconds in zip((0.8, 1.6, 3.2, 6.4, 12.8, 15, 15), slept, strict=True):
        assert step <= seconds <= 2 * step
    assert slept[-1] != slept[-2]


def test_retry_after_lengthens_a_wait_and_never_shortens_one():
    errors = [ApiError(429, retry_after=60), ApiError(429, retry_after=0.5)]
    assert waits(backoff(1, 5), errors) == [60, 2]


@pytest.mark.parametrize(
    ("header", "seconds"),
    [("2", 2), ("0.5", 0.5), ("86400", 300), ("nan", None), ("-1", None), (None, None)],
)
def test_retry_after_is_bounded(header, seconds):
    assert retry_after(header) == seconds


def test_retry_after_may_be_a_date(monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 10**9)
    assert retry_after(formatdate(10**9 + 7, usegmt=True)) == 7
    assert retry_after(formatdate(10**9 - 7, usegmt=True)) == 0


def test_a_status_may_ask_for_a_wait_where_no_header_does():
    body = b'{"details": {"retryAfterSeconds": 86400}}'
    assert api_error(body, 429).retry_after == 300
    assert api_error(body, 429, "2").retry_after == 2
