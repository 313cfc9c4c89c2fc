import pytest

from eventrules.cluster.errors import ApiError, Cause
from eventrules.engine.retry import delay_after, failure_of
from eventrules.language.rules.rule import Retry


def test_delays_double_up_to_the_maximum_and_stay_there():
    delays = [delay_after(failures, Retry()) for failures in (1, 2, 3, 9, 1_000_000)]
    assert delays == [0.2, 0.4, 0.8, 30, 30]


@pytest.mark.parametrize("status", [400, 401, 403, 404, 405, 413, 422, 429, 500, 503, 504])
def test_which_answers_may_pass(status):
    assert failure_of(ApiError(status)).transient == (status not in (400, 405, 413, 422))


def test_a_message_that_may_quote_a_secret_is_withheld():
    error = ApiError(422, "Invalid", 'Invalid value: "hunter2"', (Cause("FieldValueInvalid"),))
    assert "hunter2" in str(failure_of(error))
    withheld = str(failure_of(error, sensitive=True))
    assert "hunter2" not in withheld and "FieldValueInvalid" in withheld
