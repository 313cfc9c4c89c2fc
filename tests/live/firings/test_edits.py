"""A rule that is removed or edited cancels its firings, and says which steps ran."""

import pytest

from tests.support.installation import (
    CALL,
    FINISH,
    TODO,
    UNLABEL,
    End,
    is_finished,
    marks_of,
    todo_rule,
)

NAMES = ["kept", "narrowed", "removed", "reworded"]
BEFORE = "".join(todo_rule(name, UNLABEL, CALL, FINISH) for name in NAMES)
AFTER = (
    todo_rule("kept", UNLABEL, CALL, FINISH)
    + todo_rule("narrowed", UNLABEL, CALL, FINISH, when="object.data.wanted")
    + todo_rule("reworded", UNLABEL, CALL, {"log": "told"}, FINISH)
)


@pytest.mark.parametrize("by", ["reload", "handover"])
def test_an_edit_cancels_the_firings_that_it_does_not_fit(installation, maps, outage, by):
    for name in NAMES:
        maps.create(name, TODO)
    engine = installation.install(BEFORE).start()
    engine.process.wait_for_actions(len(NAMES), "failed")
    if by == "reload":
        installation.reload(engine, AFTER)
    else:
        engine.stop()
        installation.write(AFTER)
        engine = installation.start()
    engine.wait_for_ends(2)
    outage.end()
    engine.wait_for_ends(4)

    assert [end[:3] for end in engine.ends()] == [
        ("kept", "done", None),
        ("narrowed", "cancelled", "patch"),
        ("removed", "cancelled", "patch" if by == "reload" else "trigger 1"),
        ("reworded", "done", None),
    ]
    assert engine.ends("narrowed") == [End("narrowed", "cancelled", "patch", "http,patch")]
    assert engine.reasons("removed") == {"the rule was removed"}
    assert ["object.data.wanted" in each for each in engine.reasons("narrowed")] == [True]
    assert installation.called() == ["kept", "reworded"]
    assert [name for name in NAMES if is_finished(maps.get(name))] == ["kept", "reworded"]
    running = ("kept", "narrowed", "reworded")
    engine.wait_for(lambda: not any(marks_of(maps.get(name)) for name in running))
