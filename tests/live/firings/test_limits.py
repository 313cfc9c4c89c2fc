"""How firings end at a rule's `limit`."""

from tests.support.engine_rules import STAMP
from tests.support.installation import TODO, End, todo_rule
from tests.support.proxy import Before


def test_a_conflict_that_changes_the_value_of_by_draws_on_the_new_value(installation, maps, proxy):
    names = [f"a-{number}" for number in range(5)]
    for name in names:
        maps.create(name, TODO, team=name)
        move = Before(lambda name=name: maps.set(name, team="shared"))
        proxy.inject(move, "PATCH", f"/configmaps/{name}")
    limit = {"count": 1, "per": "24h", "by": "object.data.team", "overflow": "drop"}
    engine = installation.install(todo_rule("a", STAMP, limit=limit), has_lease=False).start()

    ends = engine.settle(5)
    assert [each.status for each in proxy.writes()].count(409) == 5
    [stamped] = [name for name in names if "stamp" in maps.data(name)]
    dropped = [End(name, "dropped", "nothing", "patch") for name in names if name != stamped]
    assert ends == sorted([End(stamped, "done"), *dropped])
    assert {line["level"] for line in engine.lines("firing dropped")} == {"debug"}
