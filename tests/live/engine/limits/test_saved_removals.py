"""The removals that a rule has saved up are for that version of the rule alone."""

import signal
import time

import pytest

from tests.support.engine_rules import rule
from tests.support.waiting import wait_for

PICKY = rule({"delete": {}}, filter={"prefix": "nothing"})
PAUSED = rule({"delete": {}}, dryRun=True)
GREEDY = rule({"delete": {}})
IDLE_SECONDS = 4


@pytest.mark.parametrize("versions", [[PICKY], [GREEDY, PAUSED]], ids=["edit", "after dryRun"])
def test_an_edit_starts_the_saved_removals_from_none(engines, maps, proxy, versions):
    def reload(text):
        reloads = engine.stderr.count("rules reloaded")
        engines.write(text, "next").replace(path)
        engine.signal(signal.SIGHUP)
        engine.wait_for_log("rules reloaded", reloads + 1)

    path = engines.write(versions[0], "rules.yaml")
    engine = engines.start(path)
    idle_until = time.monotonic() + IDLE_SECONDS
    for text in versions[1:]:
        reload(text)
    for name in "abc":
        maps.create(name)
    wait_for(lambda: time.monotonic() > idle_until)

    edited = time.monotonic()
    reload(GREEDY)
    engine.wait_for_actions(3)

    times = [write.time - edited for write in proxy.writes()]
    assert [at >= n for n, at in enumerate(times, 1)] == [True] * 3
