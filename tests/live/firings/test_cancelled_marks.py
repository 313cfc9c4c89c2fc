"""A firing that was reported as cancelled is over, also if its rule comes back."""

import pytest

from tests.support.installation import CALL, TODO, UNLABEL, End, marks_of, todo_rule

OTHER = todo_rule("other", CALL)
RULE = todo_rule("a", UNLABEL, CALL)


@pytest.mark.parametrize(
    "meanwhile", ["", todo_rule("a", UNLABEL, CALL, dryRun=True)], ids=["removed", "dry-run"]
)
@pytest.mark.parametrize("restarts", [False, True], ids=["one-process", "restart"])
def test_a_cancelled_firing_does_not_come_back(installation, maps, outage, meanwhile, restarts):
    maps.create("a", TODO)
    engine = installation.install(OTHER + RULE).start()
    engine.process.wait_for_actions(1, "failed")
    installation.reload(engine, OTHER + meanwhile)
    engine.wait_for_ends(1)
    assert engine.ends() == [End("a", "cancelled", "patch", "http")]
    outage.end()
    if restarts:
        engine.stop()
        installation.write(OTHER + RULE)
        engine = installation.start()
    else:
        installation.reload(engine, OTHER + RULE)
    engine.wait_for(lambda: not marks_of(maps.get("a")))
    assert installation.called() == []
