"""An endpoint that never answers is soon visible, however many objects wait for it."""

import pytest

from tests.support.engine_rules import rule
from tests.support.operations import LISTEN, Listener

# The defaults, twenty times as fast.
TIMEOUT = "500ms"
RETRY = {"delay": "10ms", "maxDelay": "1500ms"}
# A rule makes 16 calls at once. At the default timeout of 10 s, five such rounds begin in 45 s.
CALLS_IN_45_SECONDS = 5 * 16


@pytest.mark.parametrize("source", ["list", "watch"])
def test_a_failure_is_reported_within_a_few_timeouts(engines, maps, proxy, endpoint, source):
    endpoint.hang()
    rules = rule({"http": {"url": endpoint.url, "timeout": TIMEOUT}}, retry=RETRY)
    proxy.pause_watches()  # So that the objects reach the engine at once.
    if source == "watch":
        engine = engines.start(rules, *LISTEN)
    for number in range(300):
        maps.create(f"a{number}")
    if source == "list":
        engine = engines.start(rules, *LISTEN)
    proxy.resume_watches()
    engine.wait_for(
        lambda: engine.actions("failed") or len(endpoint.requests) > CALLS_IN_45_SECONDS
    )
    assert engine.actions("failed")
    engine.wait_for_log("http failed")
    assert Listener(engine).value("failing_objects", rule="r") > 0
