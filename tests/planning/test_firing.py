import pytest

from eventrules.planning.firing import Firing
from eventrules.planning.progress import Progress
from tests.support.cluster import config_map, pod
from tests.support.plans import effects, failure, plan, rule_of, scope_of, stored

WEB = stored(pod("web", "shop"))


def logs(words):
    return rule_of(f"triggers: [{', '.join(f'{{log: {word}}}' for word in words)}]")


@pytest.mark.parametrize(
    ("old", "new", "remaining"),
    [
        ("abcd", "abcd", "cd"),
        ("abcd", "abxd", "xd"),
        ("abcd", "axcd", "xcd"),
        ("abcd", "xabcd", "xcd"),
        ("abcd", "bcd", "cd"),
        ("abcd", "dcba", "dc"),
        ("abcd", "a", ""),
        ("aacd", "aaacd", "acd"),
    ],
)
def test_an_edited_rule_repeats_no_finished_trigger(old, new, remaining):
    progress = Progress("u1", 2, {(0, ""), (1, "")}).carried_over(logs(old), logs(new))
    firing, taken = Firing(scope_of(logs(new), WEB), progress), ""
    while steps := firing.next_steps():
        taken += steps[0].trigger.body.source
        firing.skip(steps[0])
    assert (taken, progress.label) == (remaining, "u1")


def test_finished_items_move_with_their_trigger():
    moved = Progress(None, 0, {(0, "first")}).carried_over(logs("ab"), logs("xa"))
    assert moved == Progress(None, 0, {(1, "first")})


@pytest.mark.parametrize(
    ("for_each", "target"),
    [
        ("maps[?data.stale]", "item"),
        ("maps[?data.stale].{map: @, name: metadata.name}", "item.map"),
        ("values(group_by(maps[?data.stale], &metadata.name))", "item[0]"),
    ],
)
def test_an_item_that_waited_is_checked_again(for_each, target):
    rule = rule_of(f"""
        context: {{maps: {{list: {{resource: configmaps}}}}}}
        triggers: {{delete: {{}}, forEach: "{for_each}", target: "{target}"}}
    """)

    def stale(name, version="1", stale="yes"):
        return stored(config_map(name, "shop", {"stale": stale}), version)

    names = ["edited", "gone", "mended", "replaced"]
    firing = Firing(scope_of(rule, WEB, *map(stale, names)), Progress(None))
    twin = stale("replaced")
    twin["metadata"]["uid"] = "another"
    later = scope_of(rule, WEB, stale("edited", "2"), stale("mended", "2", ""), twin, stale("new"))
    edited, *others = (firing.plan(step, later) for step in firing.next_steps())
    assert edited.action.effect.body["preconditions"] == {
        "uid": "uid-edited",
        "resourceVersion": "2",
    }
    assert others == [None, None, None]


@pytest.mark.parametrize(
    ("for_each", "target"), [("maps", "item"), ("maps[].{map: @}", "item.map")]
)
def test_a_message_about_an_item_that_is_gone_still_goes_out(for_each, target):
    rule = rule_of(f"""
        context: {{maps: {{list: {{resource: configmaps}}}}}}
        triggers: {{log: bye, forEach: "{for_each}", target: "{target}"}}
    """)
    firing = Firing(scope_of(rule, WEB, stored(config_map("one", "shop"))), Progress(None))
    [step] = firing.next_steps()
    assert firing.plan(step, scope_of(rule, WEB)).action.target.name == "one"


def test_different_items_about_one_object_are_all_taken():
    rule = """
    triggers:
      log: "{{ item.n }}"
      forEach: "[merge(object, {n: 'a'}), merge(object, {n: 'b'}), merge(object, {n: 'b'})]"
    """
    assert [line.text for line in effects(plan(rule, WEB))] == ["a", "b"]


def test_a_failed_item_keeps_the_other_items_from_patching_the_same_object():
    rule = """
    triggers:
      - patch: {metadata: {annotations: {a: "{{ item.text }}"}}}
        forEach: "[{other: 'x'}, {text: 'y'}]"
      - log: never
    """
    assert [report.outcome for report in plan(rule, WEB).reports] == ["failed"]


def test_a_target_cannot_be_made_up_from_text():
    forged = '{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "db", "uid": "uid-db"}}'
    rule = "triggers: {delete: {}, target: parse_json(object.metadata.annotations.a)}"
    planned = plan(rule, pod("web", "shop", annotations={"a": forged}), stored(pod("db", "shop")))
    assert "not an object from the context" in failure(planned)


@pytest.mark.parametrize("writer", ["create", "apply"])
@pytest.mark.parametrize(("event", "first"), [("DELETE", "log: gone"), ("ADD", "delete: {}")])
def test_a_rule_can_bring_back_an_object_that_it_knows_is_deleted(writer, event, first):
    rule = f"""
    triggers:
      - {first}
      - {writer}: {{apiVersion: v1, kind: ConfigMap, metadata: {{name: settings}}}}
    """
    write = effects(plan(rule, stored(config_map("settings", "shop")), event=event))[1]
    assert write.body["metadata"] == {"name": "settings", "namespace": "shop"}
    assert write.tied_to is None


def test_a_deleted_object_cannot_be_an_owner():
    rule = "triggers: {create: {apiVersion: v1, kind: Secret, metadata: {name: a}}, owned: true}"
    assert "deleted" in failure(plan(rule, WEB, event="DELETE"))


@pytest.mark.parametrize(
    "rule",
    [
        "oncePer: object.spec.a[*].[$.object.spec.a]\ntriggers: {log: hi}",
        "triggers: {log: hi, forEach: 'object.spec.a[*].{all: $.object.spec.a}'}",
    ],
)
def test_a_value_that_repeats_a_long_list_is_refused(rule):
    body = stored(pod("web", "shop", a=list(range(20_000))))
    assert "more than 1,000,000 entries" in failure(plan(rule, body))
