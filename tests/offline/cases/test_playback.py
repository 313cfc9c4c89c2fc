"""What each key of a case means. The format is stored data, so these must hold for ever."""

import base64

import pytest

from eventrules.language.rules.loader import parse_rules
from eventrules.language.yaml.reader import parse_documents
from eventrules.offline.cases.playback import play
from eventrules.offline.cases.reader import read_cases
from eventrules.planning.triggers import SYNTAX

POD = """{apiVersion: v1, kind: Pod, metadata: {name: a, labels: {v: "1"}},
          spec: {priority: 1, tolerations: [{key: old, operator: Exists}]}}"""
OTHER = "{apiVersion: v1, kind: Pod, metadata: {name: b}}"


def rule(keys, events="ADD", name="r", resource="pods"):
    return f"---\n{{name: {name}, watch: {{resource: {resource}, events: [{events}]}}, {keys}}}\n"


def played(rules, keys):
    text = f"defaults: {{object: {POD}}}\ncases: [{{name: c, {keys}}}]"
    documents = parse_documents(text.encode(), "r.test.yaml")
    (case,) = read_cases(documents, lambda _: parse_rules(rules, "r.yaml", SYNTAX))
    return play(case)


def assert_tells_apart(rules, right, *wrong, given=""):
    assert played(rules, f"{given} expect: {right}").diff == []
    for expect in wrong:
        diff = played(rules, f"{given} expect: {expect}").diff
        assert any(line[0] in "+-" for line in diff), expect


def test_maps_are_partial_lists_exact_and_null_is_absent():
    patch = "{metadata: {labels: {v: null}}, spec: {tolerations: [{key: new, operator: Exists}]}}"
    assert_tells_apart(
        rule(f"triggers: [{{patch: {patch}}}]"),
        "{patch: {metadata: {labels: null}, spec: {priority: 1, tolerations: [{}, {key: new}]}}}",
        "nothing",
        "{jsonPatch: {}}",
        "{patch: {spec: {tolerations: [{key: new}]}}}",
        "{patch: {spec: {tolerations: [{key: new}, {key: old}]}}}",
        "{patch: {spec: {tolerations: []}}}",
        "{patch: {spec: {priority: null}}}",
        "{patch: {spec: {priority: true}}}",
        '{patch: {spec: {priority: "1"}}}',
        "{patch: {spec: {priority: {a: null}}}}",
        "{patch: {metadata: {labels: {v: '1'}}}}",
    )


def test_a_key_is_absent_when_its_map_went_with_it():
    rules = rule("triggers: [{patch: {metadata: {labels: {v: null}}}}]")
    assert_tells_apart(
        rules,
        "{patch: {metadata: {labels: {v: null}}}}",
        "{patch: {metadata: {labels: {v: null, w: x}}}}",
        "{patch: {metadata: {labels: {}}}}",
    )
    diff = played(rules, "expect: {patch: {metadata: {labels: {v: null}, name: b}}}").diff
    assert [line.split() for line in diff if line[0] in "+-"] == [
        ["-", "name:", "b"],
        ["+", "name:", "a"],
    ]


def test_the_diff_keeps_to_what_the_case_speaks_of():
    rules = rule("triggers: [{patch: {spec: {tolerations: [{key: new, operator: Exists}]}}}]")
    assert played(rules, "expect: {patch: {spec: {tolerations: [{key: old}]}}}").diff == [
        "  - patch:",
        "      spec:",
        "        tolerations:",
        "          - key: old",
        "+         - key: new",
        "+           operator: Exists",
    ]


def test_every_action_must_be_expected_in_order():
    assert_tells_apart(
        rule("triggers: [{log: one}]") + rule("triggers: [{log: two}]", name="s"),
        "[{log: one, rule: r}, {log: two}]",
        "[{log: one}]",
        "[{log: two}, {log: one}]",
        "[{log: one, rule: s}, {log: two}]",
        "[{log: one}, {log: tw}]",
        "[{log: one}, {log: two}, {log: two}]",
    )


def test_a_case_can_choose_its_rule_and_start_afresh_with_another_kind():
    rules = rule("triggers: [{log: one}]") + rule("triggers: [{log: two}]", name="s")
    rules += rule("triggers: [{log: '{{ keys(object) }}'}]", name="t", resource="nodes")
    assert_tells_apart(rules, "{log: two}", "{log: one}", given="rule: s,")
    node = "object: {apiVersion: v1, kind: Node, metadata: {name: m}},"
    assert_tells_apart(rules, """{log: '["apiVersion","kind","metadata"]'}""", given=node)


@pytest.mark.parametrize("kind", ["delete", "evict"])
def test_a_removal_of_another_object_must_name_it(kind):
    assert_tells_apart(
        rule(
            "context: {b: {get: {resource: pods, name: b}}},"
            f"triggers: [{{target: b, {kind}: {{gracePeriodSeconds: 5}}}}]"
        ),
        f"{{{kind}: {{gracePeriodSeconds: 5}}, target: b}}",
        f"{{{kind}: {{}}}}",
        f"{{{kind}: null, target: a}}",
        f"{{{kind}: {{}}, target: {{kind: Node, name: b}}}}",
        f"{{{kind}: {{gracePeriodSeconds: 6}}, target: b}}",
        given=f"lookups: [{OTHER}],",
    )


def test_a_create_of_a_custom_kind_and_one_that_exists():
    made = "{apiVersion: x.example.com/v1, kind: Widget, metadata: {name: w}}"
    rules = rule(f"triggers: [{{create: {made}, owned: true}}]")
    right = "{create: {metadata: {namespace: default, ownerReferences: [{name: a}]}}}"
    assert_tells_apart(rules, right, "{unchanged: create}", "{create: {kind: Gadget}}")
    given = f"lookups: [{made}],"
    assert_tells_apart(rules, "{unchanged: create}", "nothing", "{create: {}}", given=given)


def test_http_and_events():
    http = "{url: 'https://h/{{ object.kind }}', headers: {X-Key: {fromEnv: K}}, body: {n1: [1]}}"
    assert_tells_apart(
        rule(f"triggers: [{{http: {http}}}, {{event: {{message: hi}}}}]"),
        "[{http: {method: POST, url: 'https://h/Pod', headers: {X-KEY: {fromEnv: K}},"
        " body: {n1: [1]}}}, {event: {type: Normal, message: hi}}]",
        "[{http: {url: 'https://h/Node'}}, {event: {}}]",
        "[{http: {body: {n1: [2]}}}, {event: {}}]",
        "[{http: {}}, {event: {type: Warning}}]",
    )


def test_refusals_and_failures_match_part_of_their_message():
    checked = rule("checks: {that: object.status, message: it has no status}, triggers: {log: x}")
    assert_tells_apart(checked, "{refused: no status}", "{refused: no spec}", "{failed: status}")
    broken = rule("triggers: [{log: one}, {log: 'is {{ object.status }}'}, {log: never}]")
    assert_tells_apart(broken, "[{log: one}, {failed: object.status}]", "[{log: one}]")


CHANGED = "oldObject: {metadata: {labels: {v: '0'}}},"


@pytest.mark.parametrize(
    ("events", "keys", "given", "logged"),
    [
        ("ADD", "", "", "ADD"),
        ("ADD", "", "oldObject: {},", None),
        ("ADD", "label: false,", "oldObject: {},", None),
        ("ADD", "filter: {labels: v=1},", CHANGED, "ADD"),
        ("ADD", "", "event: DELETE,", None),
        ("ADD", "oncePer: object.metadata.labels.v,", CHANGED, "ADD"),
        ("ADD", "oncePer: object.metadata.name,", CHANGED, None),
        ("ADD", "oncePer: object.metadata.labels.v, skipFirst: true,", "", None),
        ("ADD", "oncePer: object.metadata.labels.v, skipFirst: true,", CHANGED, "ADD"),
        ("UPDATE", "", "event: ADD,", None),
        ("UPDATE", "", "oldObject: {},", None),
        ("UPDATE", "filter: {when: \"oldObject.metadata.labels.v == '0'\"},", CHANGED, "UPDATE"),
        ("SYNC", "", "", "SYNC"),
        ("SYNC", "", "event: SYNC,", "SYNC"),
        ("SYNC", "", CHANGED, "SYNC"),
        ("ADD, DELETE", "", "event: delete,", "DELETE"),
    ],
)
def test_which_event_fires(events, keys, given, logged):
    rules = rule(keys + "triggers: [{log: '{{ event }}'}]", events)
    assert_tells_apart(rules, f"{{log: {logged}}}" if logged else "nothing", given=given)


SEEN = "patch: {metadata: {labels: {seen: 'yes'}}}"
MAP = "create: {apiVersion: v1, kind: ConfigMap, metadata: {name: m}}"


@pytest.mark.parametrize(
    ("second", "by_add", "by_update"),
    [
        (SEEN, "{patch: {}}", "{unchanged: patch}"),
        (f"{SEEN}, target: other", "{patch: {}, target: b}", "{unchanged: patch, target: b}"),
        (MAP, "{create: {}}", "{unchanged: create}"),
        ("delete: {}, target: other", "{delete: {}, target: b}", ""),
        ("delete: {}", "{delete: {}}", ""),
    ],
)
def test_an_add_goes_on_where_it_failed_and_the_update_meets_its_writes(second, by_add, by_update):
    second += ", when: 'length(object.metadata.labels.v)'"  # This fails on the `oldObject`.
    context = "context: {other: {get: {resource: pods, name: b}}}"
    assert_tells_apart(
        rule(f"{context}, triggers: [{{log: '{{{{ event }}}}'}}, {{{second}}}]", "ADD, UPDATE"),
        f"[{by_add}, {{log: UPDATE}}, {by_update}]",
        f"[{{log: ADD}}, {by_add}]",
        f"[{by_add}, {{log: UPDATE}}, {by_add}]",
        given=f"oldObject: {{metadata: {{labels: null}}}}, lookups: [{OTHER}],",
    )


def test_the_time_is_fixed_unless_given():
    rules = rule("filter: {olderThan: 1h}, triggers: [{log: '{{ time_now_utc() }}'}]")
    born = "object: {metadata: {creationTimestamp: '2025-01-01T00:00:00Z'}},"
    assert_tells_apart(rules, "{log: '2030-01-01T00:00:00Z'}", given=born)
    assert_tells_apart(rules, "nothing", given=born + "now: '2025-01-01T00:59:59Z',")


def test_lookups_see_the_object_until_it_is_deleted():
    rules = rule(
        "context: {all: {list: {resource: pods}}, w: {get: {resource: widgets.x.io, name: w}}},"
        "triggers: [{log: '{{ length(all) }} {{ type(w) }} {{ length(object.metadata.uid) }}'}]",
        "ADD, DELETE",
    )
    assert_tells_apart(rules, "{log: 2 null 36}", given=f"lookups: [{OTHER}],")
    assert_tells_apart(rules, "{log: 1 null 36}", given=f"lookups: [{OTHER}], event: DELETE,")


def test_lookups_without_a_namespace_are_in_the_objects():
    context = "context: {b: {get: {resource: pods, name: b}}},"
    rules = rule(context + "triggers: [{log: '{{ b.metadata.namespace }}'}]")
    given = f"object: {{metadata: {{namespace: x}}}}, lookups: [{OTHER}],"
    assert_tells_apart(rules, "{log: x}", given=given)


PASSWORD = "hunter2hunter"
ENCODED = base64.b64encode(PASSWORD.encode()).decode()
COPY = rule(
    "context: {s: {get: {resource: secrets, name: s}},"
    " p: {value: '{{ base64_decode(s.data.p) }}'}},"
    "filter: {prefix: a}, triggers: ["
    "{create: {apiVersion: v1, kind: Secret, metadata: {name: c}, data: {p: '{{ s.data.p }}'}}},"
    "{patch: {metadata: {annotations: {p: 'is {{ p }}', q: plain}}}},"
    "{http: {url: 'https://h/hunter3', headers: {k: hunter4}, body: ['{{ p }}']}}]"
)
SECRET = "lookups: {apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {p: %s}},"


def copied(encoded=ENCODED, key="p", body=PASSWORD, url="https://h/hunter3"):
    return (
        f"[{{create: {{data: {{p: '{encoded}'}}}}}},"
        f" {{patch: {{metadata: {{annotations: {{{key}: is {PASSWORD}}}}}}}}},"
        f" {{http: {{url: '{url}', headers: {{k: hunter4}}, body: [{body}]}}}}]"
    )


@pytest.mark.parametrize(
    ("given", "expect"),
    [
        ("", "nothing"),
        ("", copied(encoded=ENCODED + "x")),
        ("", copied(key="q")),
        ("", copied(key="absent")),
        ("", copied(body=f"{PASSWORD}, more")),
        ("", copied(url="https://h/hunter5")),
        ("object: {metadata: {name: b}},", copied()),
    ],
)
def test_secret_data_is_compared_but_never_shown(given, expect):
    assert played(COPY, f"{SECRET % PASSWORD} expect: {copied()}").diff == []
    diff = played(COPY, f"{SECRET % PASSWORD} {given} expect: {expect}").diff
    assert any(line[0] in "+-" and "redacted" in line for line in diff)
    assert "hunter" not in str(diff)
    assert ENCODED[:8] not in str(diff)


def test_expected_secret_data_is_hidden_when_the_secret_is_missing():
    rules = rule("context: {s: {get: {resource: secrets, name: s}}}, triggers: {log: a, when: s}")
    diff = played(rules, f"expect: {copied()}").diff
    assert "+ nothing" in diff
    assert "hunter" not in str(diff)


def test_http_credentials_are_hidden_without_any_secret():
    rules = rule(
        "triggers: {http: {url: 'https://h/hunter3', headers: {k: hunter4}, body: [seen]}}"
    )
    for expect in ("nothing", "{http: {url: hunter5, headers: {k: hunter6}, body: [seen]}}"):
        diff = str(played(rules, f"expect: {expect}").diff)
        assert "seen" in diff
        assert "hunter" not in diff
