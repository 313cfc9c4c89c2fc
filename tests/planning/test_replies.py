"""What a rule may say of a reply, and what later triggers make of it."""

import json

import pytest

from eventrules.analysis.loading import review
from eventrules.language.problems import InvalidInput
from eventrules.planning.progress import Progress
from eventrules.planning.replies import HttpReply
from tests.support.cluster import config_map
from tests.support.plans import effects, plan_rule, secret, stored
from tests.support.reviews import rule, warnings

OPEN = {"http": {"url": "https://tickets.example.com"}, "as": "ticket"}
SAY = {"log": "{{ ticket.body.id }}"}
NOTE = {"patch": {"data": {"id": "{{ ticket.body.id }}"}}}
WATCHED = stored(config_map("a", "shop"))
OTHERS = [stored(config_map(name, "shop", labels={"other": "yes"})) for name in "xy"]
LISTED = {"others": {"list": {"resource": "configmaps", "labels": "other"}}}


def fire(*triggers, reply=None, others=OTHERS, **keys):
    checked = rule(*triggers, on="configmaps", **keys)
    return plan_rule(checked, WATCHED, *others, replies=reply and {"ticket": reply})


def outline(planned):
    return [(r.trigger, r.target.name, r.outcome) for r in planned.reports if r.trigger != "label"]


TOO_EARLY = "the reply `ticket` has a value only in the triggers after its call"


@pytest.mark.parametrize(
    ("triggers", "keys", "cause"),
    [
        ([{"log": "x", "as": "ticket"}], {}, "`as` does not apply to `log`"),
        ([{**OPEN, "forEach": "[object]"}, SAY], {}, "`forEach` makes a call for each item"),
        ([OPEN, OPEN, SAY], {}, "`ticket` is taken by the reply of trigger 1"),
        ([OPEN, SAY], {"context": {"ticket": {"value": 1}}}, "is taken by a context entry"),
        *(
            ([{**OPEN, "as": name}], {}, "is taken by a built-in one")
            for name in ("object", "item", "request", "tick", "params", "null")
        ),
        ([{**OPEN, "as": "my-ticket"}], {}, "could not use `my-ticket` as a name"),
        ([{**OPEN, "as": ["a"]}], {}, "must be text"),
        ([{**OPEN, "as": ""}], {}, "is empty"),
        ([{**OPEN, "as": "{{ event }}"}], {}, "cannot come from a template"),
        ([SAY, OPEN], {}, TOO_EARLY),
        ([{**OPEN, "when": "ticket"}], {}, TOO_EARLY),
        ([OPEN], {"filter": {"when": "ticket.body"}}, TOO_EARLY),
        ([OPEN], {"context": {"id": {"value": "{{ ticket.body }}"}}}, TOO_EARLY),
        ([OPEN], {"checks": [{"that": "ticket", "message": "none"}]}, TOO_EARLY),
        ([OPEN], {"oncePer": "ticket.body"}, TOO_EARLY),
        ([OPEN], {"limit": {"count": 1, "per": "1s", "by": "ticket.body"}}, TOO_EARLY),
        ([{"http": {**OPEN["http"], "as": "ticket"}}], {}, "check the indentation"),
        ([{"http": OPEN["http"], "register": "ticket"}], {}, "name it with `as`"),
    ],
)
def test_a_mistake_is_one_error_at_load(triggers, keys, cause):
    with pytest.raises(InvalidInput) as caught:
        rule(*triggers, **keys)
    [problem] = caught.value.problems
    assert cause in f"{problem.cause}; {problem.fix}"


def test_a_reply_has_only_a_status_and_a_body():
    assert (
        review(rule(OPEN, {"log": "{{ to_json([ticket, ticket.status, ticket.body.a]) }}"})) == []
    )
    [fault] = review(rule(OPEN, {"log": "{{ ticket.id }}"}))
    assert (fault.path, fault.cause) == (("triggers", 1, "log"), "a reply has no `id`")
    assert "`ticket.body`" in fault.fix


def test_a_reply_that_nothing_reads_gets_a_warning():
    assert warnings(rule(OPEN, SAY)) == []
    [warning] = warnings(rule(OPEN))
    assert warning.startswith("the reply `ticket` is never used")


def test_a_preview_names_what_depends_on_a_reply_and_shows_the_rest():
    chained = {"http": {"url": "https://a.example.com/{{ ticket.body.id }}"}, "as": "second"}
    note = {**NOTE, "target": "others[0]"}
    late = {"log": "x", "when": "second"}
    planned = fire(OPEN, note, chained, late, {"log": "plain"}, context=LISTED)
    assert planned.unknown_replies == ["ticket", "ticket", "second"]
    assert outline(planned) == [
        (kind, name, "dry-run")
        for kind, name in zip(("http", "patch", "http", "log", "log"), "axaaa", strict=True)
    ]
    assert planned.reports[4].message == "plain"


def test_a_preview_does_not_pass_the_watched_object_off_as_an_unknown_target():
    made = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "{{ ticket.body.id }}"}}
    removal = {"delete": {}, "forEach": "others[?data == $.ticket.body]", "target": "item"}
    planned = fire(OPEN, {"create": made}, removal, context=LISTED)
    targets = [str(report.target) for report in planned.reports[1:3]]
    assert targets == ["Secret (unknown)", "object (unknown)"]


def test_a_skipped_call_is_null_in_a_preview_too():
    planned = fire({**OPEN, "when": "object.data"}, {"log": "none", "when": "!ticket"})
    assert [report.message for report in planned.reports[:-1]] == ["none"]


def test_text_in_a_reply_stays_text():
    _, write = effects(fire(OPEN, NOTE, reply=HttpReply(200, {"id": "{{ event }}"})))
    assert write.body["data"] == {"id": "{{ event }}"}


@pytest.mark.parametrize(
    "choice",
    [
        {"forEach": "others[?metadata.name == $.ticket.body]", "target": "item"},
        {"forEach": "others", "target": "item", "when": "item.metadata.name == ticket.body"},
        {"target": "others[?metadata.name == $.ticket.body] | [0]"},
    ],
)
def test_a_reply_chooses_what_to_act_on(choice):
    triggers = OPEN, {"delete": {}, **choice}, {"log": "after"}
    planned = fire(*triggers, reply=HttpReply(200, "y"), context=LISTED)
    assert [each[:2] for each in outline(planned)] == [("http", "a"), ("delete", "y"), ("log", "a")]


@pytest.mark.parametrize(
    "choice",
    [{"forEach": "ticket.body"}, {"forEach": "['p', 'q']", "target": "ticket && item && object"}],
)
def test_the_patches_that_a_reply_chooses_are_one_write_with_the_label(choice):
    each = {"patch": {"data": {"{{ item }}": "x"}}, **choice}
    planned = fire(OPEN, each, reply=HttpReply(200, ["p", "q"]))
    assert [report.trigger for report in planned.reports] == ["http", "patch", "patch"]
    assert planned.firing.label_written
    assert planned.firing.watched.object["data"] == {"p": "x", "q": "x"}


def test_a_reply_with_no_items_still_leaves_the_label():
    planned = fire(OPEN, {**NOTE, "forEach": "ticket.body"}, reply=HttpReply(200, []))
    assert [report.trigger for report in planned.reports] == ["http", "label"]


@pytest.mark.parametrize("when", ["!(ticket.body.keep)", "!(values(ticket)[1])"])
def test_an_unusable_body_does_not_pass_for_an_empty_one(when):
    reply = HttpReply.parse(200, "application/json", b" " * 70_000)
    planned = fire(OPEN, {"delete": {}, "when": when}, reply=reply)
    assert outline(planned)[1] == ("delete", "a", "failed")
    assert planned.reports[1].message == "cannot read the reply `ticket`: the body is over 64 KiB"


@pytest.mark.parametrize("sends_secret", [False, True])
def test_a_reply_is_hidden_only_if_its_request_held_secret_data(sends_secret):
    context = {"login": {"get": {"resource": "secrets", "name": "login"}}}
    header = "{{ login.data.token }}" if sends_secret else "{{ login.metadata.name }}"
    call = {**OPEN, "http": {**OPEN["http"], "headers": {"X-Key": header}}}
    each = {"forEach": "[ticket.body.id]", "log": "{{ item }}"}
    planned = fire(
        *(call, {"log": "{{ ticket.status }}"}, SAY, each, NOTE),
        reply=HttpReply(201, {"id": "echoed"}),
        others=[secret("login", "shop", token="s3cret")],
        context=context,
    )
    assert effects(planned)[-1].body["data"] == {"id": "echoed"}
    shown = "[redacted]" if sends_secret else "echoed"
    assert [report.message for report in planned.reports[1:4]] == ["201", shown, shown]
    assert planned.reports[4].after["data"] == {"id": shown}
    assert ("echoed" in json.dumps(planned.reports, default=repr)) != sends_secret


def test_the_next_leader_repeats_a_call_whose_reply_a_sync_had_kept_from_before():
    checked = rule(OPEN, NOTE, on="configmaps", events="SYNC")
    done = Progress(None, 1, replies={0: HttpReply(200)}).triggers_done(checked)
    assert Progress.restored(checked, None, done).calls_to_repeat(checked) == {0}
