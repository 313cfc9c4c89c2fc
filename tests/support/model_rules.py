"""The rules that the model test draws from, each with what it promises.

They fire on the objects `a` and `b` while those are picked, and look up `s` and `t`. Each object
has a number `n`, which only grows. A promise is a function that asserts on a finished history.
"""

import json
from datetime import datetime
from itertools import pairwise

from tests.support.engine_rules import rule
from tests.support.model import parse
from tests.support.plans import NOW

ON, LISTED = {"pick": "yes"}, {"listed": "yes"}
PICKED = {"filter": {"labels": ON}}
EACH_N = {"oncePer": "object.data.n", **PICKED}
UID, N = "{{ object.metadata.uid }}", "{{ object.data.n }}"
TELL = {"log": f"{UID} {N}"}
GET = {"get": {"resource": "configmaps", "name": "s"}}
LIST = {"list": {"resource": "configmaps", "labels": LISTED}}
GOT, ALL_LISTED = "{{ found.data.n || '' }}", "{{ join('+', found[].data.n) }}"
SECOND = 0.999  # Dates are rounded to microseconds.

RULES, PROMISES = [], {}


def promise(name, *triggers, **keys):
    """Adds a rule, and the function that checks it."""

    def add(check):
        document = json.loads(rule(*triggers, name=name, **keys).removesuffix("---\n"))
        if "schedule" in document["watch"]:
            del document["watch"]["events"]
        RULES.extend(parse(json.dumps(document)))
        PROMISES[name] = check
        return check

    return add


def append(key, text="+"):
    """A patch that shows how often it was made."""
    return {"patch": {"data": {key: f"{{{{ object.data.{key} || '' }}}}{text}"}}}


def entries(body, key):
    return body["data"].get(key, "").split(",")[:-1]


def uid_of(body):
    return body["metadata"]["uid"]


def has_labels(body, labels):
    return labels.items() <= body["metadata"]["labels"].items()


def is_distinct(values):
    return len(values) == len(set(values))


def is_spaced(times, seconds):
    return all(later - earlier >= seconds for earlier, later in pairwise(sorted(times)))


class Record:
    """What one rule did in a history."""

    def __init__(self, history, name):
        self.name, self.happened = name, history.happened
        self.server = server = history.server
        world = history.world
        self.calls = world.calls if name == "steps" else []
        self.answered, self.calm_at = world.answered, history.calm_at
        self.status = next(each for each in history.status if each.rule == name)
        self.bodies = [*server.deleted, *server.objects.values()]
        self.picked = [body for body in server.objects.values() if has_labels(body, ON)]
        own = (each for each in server.writes if each.rule == name)
        self.writes = [w for w in own if w.left is None or w.left["data"] != w.met["data"]]
        reports = zip(world.reported_at, world.reports, strict=True)
        self.reports = [(time, report) for time, report in reports if report.rule == name]
        logs = [(time, r) for time, r in self.reports if (r.trigger, r.outcome) == ("log", "done")]
        self.logged_at = [time for time, _ in logs]
        self.lines = [tuple(report.message.split()) for _, report in logs]
        self.pauses = [pause for pause in history.pauses if name in pause.names]
        self.may_repeat = self.happened["crash"]
        # An UPDATE or DELETE is missed while no engine watches, or the rule is paused.
        self.may_miss = self.happened["crash"] or self.pauses

    def acted_at(self):
        return [*(w.sent_at for w in self.writes), *(at for at, _ in self.calls), *self.logged_at]

    def reported(self, outcome):
        return [(time, r.target.name) for time, r in self.reports if r.outcome == outcome]

    def versions(self, body):
        return [new for _, new, _ in self.server.history if new and uid_of(new) == uid_of(body)]

    def first_with_n(self, body):
        """The version in which the object got its number."""
        same = (each for each in self.versions(body) if each["data"]["n"] == body["data"]["n"])
        return next(same)["metadata"]["resourceVersion"]

    def answers(self, lookup, since=0):
        """Each answer that the lookup has had from that version on."""
        objects, answers = {}, []
        for old, new, version in self.server.history:
            objects[(old or new)["metadata"]["name"]] = new
            if int(version) >= int(since):
                found = [body for _, body in sorted(objects.items()) if body]
                if "get" in lookup:
                    found = [body for body in found if body["metadata"]["name"] == "s"]
                else:
                    found = [body for body in found if has_labels(body, LISTED)]
                answers.append("+".join(body["data"]["n"] for body in found))
        return answers

    def is_labelled(self, body):
        return f"done.eventrules.io/{self.name}" in body["metadata"]["labels"]


def assert_patched_once(record, key):
    assert all(has_labels(write.met, ON) for write in record.writes)
    assert {body["data"].get(key, "+") for body in record.bodies} <= {"+"}
    assert all(key in body["data"] and record.is_labelled(body) for body in record.picked)


def assert_patched_once_per_n(record, key):
    """An entry is the number, perhaps with a colon and more."""
    for write in record.writes:
        assert has_labels(write.met, ON)
        assert entries(write.left, key)[-1].partition(":")[0] == write.met["data"]["n"]
    for body in record.bodies:
        numbers = [entry.partition(":")[0] for entry in entries(body, key)]
        assert is_distinct(numbers)
        if body in record.picked:
            assert numbers[-1:] == [body["data"]["n"]]
            assert record.is_labelled(body)


@promise("once", append("once"), **PICKED)
def fires_once(record):
    assert_patched_once(record, "once")


@promise("steps", append("a"), {"http": {"url": "http://model"}}, append("b"), **PICKED)
def resumes_at_the_trigger_that_failed(record):
    assert_patched_once(record, "b")
    assert len(record.answered) >= sum("b" in body["data"] for body in record.bodies)
    if not record.may_repeat:
        assert_patched_once(record, "a")
        assert set(record.answered.values()) <= {1}
    assert all("a" in body["data"] for body in record.picked)


@promise("each", append("seen", N + ","), **EACH_N)
def patches_once_per_value(record):
    assert_patched_once_per_n(record, "seen")


@promise("tell", TELL, **EACH_N)
def logs_once_per_value(record):
    assert record.may_repeat or is_distinct(record.lines)
    for body in record.picked:
        assert (uid_of(body), body["data"]["n"]) in record.lines
        assert record.is_labelled(body)


@promise("sync", {"patch": {"data": {"copy": N}}}, events="SYNC", **PICKED)
def keeps_a_copy(record):
    for write in record.writes:
        assert has_labels(write.met, ON)
        assert write.left["data"]["copy"] == write.met["data"]["n"]
    assert all(body["data"].get("copy") == body["data"]["n"] for body in record.picked)


@promise("timer", append("old"), filter={"labels": ON, "olderThan": "2s"})
def fires_at_its_age(record):
    assert_patched_once(record, "old")
    for write in record.writes:
        assert write.sent_at - seconds(write.met["metadata"]["creationTimestamp"]) >= 2 * SECOND


@promise("remove", {"delete": {}}, filter={"labels": ON, "when": "object.data.doomed"})
def deletes_only_what_matches(record):
    assert all(has_labels(w.met, ON) and "doomed" in w.met["data"] for w in record.writes)
    assert not any("doomed" in body["data"] for body in record.picked)


@promise("update", {"log": UID + " {{ oldObject.data.n }} " + N}, events="UPDATE")
def tells_an_unbroken_chain_of_changes(record):
    for body in () if record.may_miss else record.server.objects.values():
        changes = [(old, new) for uid, old, new in record.lines if uid == uid_of(body)]
        assert all(earlier[1] == later[0] for earlier, later in pairwise(changes))
        assert not changes or changes[-1][1] == body["data"]["n"]
        is_upset = record.happened["edit"] or record.happened["cut"]
        assert changes or is_upset or body["data"]["n"] == body["data"]["first"]


@promise("delete", {"log": UID}, events="DELETE")
def tells_each_deletion(record):
    told, deleted = [uid for (uid,) in record.lines], set(map(uid_of, record.server.deleted))
    assert record.may_repeat or is_distinct(told)
    assert set(told) <= deleted
    is_upset = record.happened["edit"] or record.happened["cut"]
    assert record.may_miss or is_upset or set(told) == deleted


@promise(
    "both",
    {"log": "{{ event }} " + TELL["log"]},
    {"patch": {"data": {"latest": N}}},
    events=["ADD", "UPDATE"],
    **PICKED,
)
def adds_once_and_then_updates(record):
    assert all(has_labels(write.met, ON) for write in record.writes)
    assert all(write.left["data"]["latest"] == write.met["data"]["n"] for write in record.writes)
    for body in record.bodies:
        events = [event for event, uid, _ in record.lines if uid == uid_of(body)]
        if not record.may_repeat:
            assert "ADD" not in events[1:]
            own = [write.left for write in record.writes]
            assert len(events) <= sum(each not in own for each in record.versions(body))
        if body in record.picked:
            assert events[:1] == ["ADD"]
            assert record.is_labelled(body)
            assert record.may_miss or body["data"]["latest"] == body["data"]["n"]


# Lookups.


def assert_lookup_is_fresh(record, lookup):
    """The answer is no older than the change that woke the rule."""
    assert_patched_once_per_n(record, record.name)
    for write in record.writes:
        answer = entries(write.left, record.name)[-1].partition(":")[2]
        assert answer in record.answers(lookup, since=record.first_with_n(write.met))


def assert_lookup_is_followed(record, lookup):
    answers = record.answers(lookup)
    for write in record.writes:
        assert has_labels(write.met, ON)
        # The engine's own writes reach a watched list early, so its entries may differ in age.
        assert {*write.left["data"][record.name][1:].split("+")} <= {
            *"+".join(answers).split("+"),
            "",
        }
    assert all(body["data"].get(record.name) == "=" + answers[-1] for body in record.picked)


@promise("get", append("get", f"{N}:{GOT},"), context={"found": GET}, **EACH_N)
def gets_afresh(record):
    assert_lookup_is_fresh(record, GET)


@promise("list", append("list", f"{N}:{ALL_LISTED},"), context={"found": LIST}, **EACH_N)
def lists_afresh(record):
    assert_lookup_is_fresh(record, LIST)


@promise(
    "watched-get",
    {"patch": {"data": {"watched-get": "=" + GOT}}},
    events="SYNC",
    context={"found": GET | {"watch": True}},
    **PICKED,
)
def follows_an_object(record):
    assert_lookup_is_followed(record, GET)


@promise(
    "watched-list",
    {"patch": {"data": {"watched-list": "=" + ALL_LISTED}}},
    events="SYNC",
    context={"found": LIST | {"watch": True}},
    **PICKED,
)
def follows_a_list(record):
    assert_lookup_is_followed(record, LIST)


# forEach.


@promise(
    "values",
    {
        "forEach": "['x', 'y', 'z']",
        "patch": {"data": {"{{ item }}": "{{ lookup(object.data, item) || '' }}+"}},
    },
    **PICKED,
)
def patches_once_per_item(record):
    assert all(has_labels(write.met, ON) for write in record.writes)
    for key in "xyz":
        assert record.may_repeat or {body["data"].get(key, "+") for body in record.bodies} <= {"+"}
        assert all(key in body["data"] and record.is_labelled(body) for body in record.picked)


@promise(
    "mark",
    {
        "forEach": "found",
        "target": "item",
        "patch": {"data": {UID: "{{ lookup(item.data, object.metadata.uid) || '' }}+"}},
    },
    context={"found": LIST},
    **PICKED,
)
def patches_each_listed_object_once(record):
    assert all(has_labels(write.met, LISTED) for write in record.writes)
    for body in () if record.may_repeat else record.bodies:
        marks = {target["data"].get(uid_of(body), "+") for target in record.bodies}
        assert marks == {"+"}
    for body in record.picked:
        for target in record.server.objects.values():
            versions = record.versions(target)
            is_older = int(versions[0]["data"]["n"]) < int(body["data"]["first"])
            if is_older and all(has_labels(each, LISTED) for each in versions):
                assert uid_of(body) in target["data"]
                assert record.is_labelled(body)


@promise(
    "sweep",
    {"forEach": "found", "when": "item.data.doomed", "target": "item", "delete": {}},
    events="SYNC",
    context={"found": LIST | {"watch": True}},
    **PICKED,
)
def deletes_only_listed_objects_that_match(record):
    def matches(body):
        return has_labels(body, LISTED) and "doomed" in body["data"]

    assert all(matches(write.met) for write in record.writes)
    assert not (record.picked and any(map(matches, record.server.objects.values())))


# Reasons to wait.


@promise(
    "checked",
    append("checked"),
    checks=[{"that": "!(object.data.doomed)", "message": "doomed"}],
    **PICKED,
)
def fires_or_is_visibly_refused(record):
    assert all(has_labels(w.met, ON) and "doomed" not in w.met["data"] for w in record.writes)
    assert {body["data"].get("checked", "+") for body in record.bodies} <= {"+"}
    waiting = [body for body in record.picked if "checked" not in body["data"]]
    assert record.status.failing == record.status.queued == len(waiting)
    for body in waiting:
        assert "doomed" in body["data"]
        assert body["metadata"]["name"] in [name for _, name in record.reported("refused")]


@promise("settled", append("settled", N + ","), debounce="1s", **EACH_N)
def waits_for_a_value_to_settle(record):
    assert_patched_once_per_n(record, "settled")
    for write in record.writes:
        assert write.sent_at - record.server.changed_at[record.first_with_n(write.met)] >= SECOND


def seconds(timestamp):
    """As the virtual clock counts."""
    return (datetime.fromisoformat(timestamp) - NOW).total_seconds()


@promise("ticks", append("ticks", "{{ tick }},"), watch={"schedule": "* * * * *"}, **PICKED)
def fires_once_per_tick(record):
    for write in record.writes:
        tick = seconds(entries(write.left, "ticks")[-1])
        assert has_labels(write.met, ON)
        assert seconds(write.met["metadata"]["creationTimestamp"]) <= tick <= write.sent_at
    assert all(is_spaced(map(seconds, entries(body, "ticks")), 60) for body in record.bodies)
    for body in record.picked:
        created = seconds(body["metadata"]["creationTimestamp"])
        latest = int(record.calm_at // 60 * 60)
        due = {tick for tick in (latest, latest + 60) if tick > created}
        assert due <= set(map(seconds, entries(body, "ticks")))


# Limits. A crash forgets what was used.


@promise("limited", append("slow", N + ","), limit={"count": 1, "per": "1s"}, **EACH_N)
def waits_for_its_limit(record):
    assert_patched_once_per_n(record, "slow")
    # A write that may have landed was counted then, and its retry is not counted again.
    if not any(record.happened[each] for each in ("crash", "refused", "lost", "late")):
        assert is_spaced(record.acted_at(), SECOND)


@promise(
    "limited-by", TELL, limit={"count": 1, "per": "1s", "by": "object.metadata.name"}, **EACH_N
)
def has_a_limit_for_each_name(record):
    logs_once_per_value(record)
    for name in () if record.happened["crash"] else "ab":
        lines = zip(record.logged_at, record.lines, strict=True)
        assert is_spaced([time for time, (uid, _) in lines if uid.startswith(name)], SECOND)


@promise("dropping", TELL, limit={"count": 1, "per": "1s", "overflow": "drop"}, **EACH_N)
def drops_only_what_is_over_its_limit(record):
    dropped = record.reported("dropped")
    assert record.happened["crash"] or is_spaced(record.logged_at, SECOND)
    assert record.may_repeat or is_distinct(record.lines)
    assert all(any(0 <= time - used <= 1 for used in record.logged_at) for time, _ in dropped)
    for body in record.picked:
        assert record.is_labelled(body)
        changed_at = record.server.changed_at[record.first_with_n(body)]
        drops = [name for time, name in dropped if time >= changed_at]
        assert (uid_of(body), body["data"]["n"]) in record.lines or body["metadata"][
            "name"
        ] in drops
