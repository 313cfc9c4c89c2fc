"""Labels, generated names and keys outlive a process, so an upgrade must never change them."""

import hashlib

import pytest

from eventrules.planning.label import fingerprint, is_label_of, label_for, label_for_value
from tests.support.cluster import config_map, pod
from tests.support.plans import effects, plan, stored

UID = "0b9f6c1e-5d3a-4c57-9a52-7e1f2d3c4b5a"
TRIGGERS = """
triggers:
  - create: {apiVersion: v1, kind: ConfigMap, metadata: {generateName: report-}}
  - http: {url: "https://hooks.example.com/"}
"""


def web(version="7", **options):
    body = stored(pod("web", "shop", **options), version)
    body["metadata"]["uid"] = UID
    return body


def sha(text):
    return hashlib.sha256(text.encode()).hexdigest()


def test_the_label_never_changes():
    first = sha(f'"{UID}"')[:12]
    second = sha(f'["{UID}",{{"a":[1,null],"b":"\\u00e9"}}]')[:16]
    assert label_for(UID) == f"u{first}" == "ud9fb55c138e4"
    assert label_for_value(UID, {"b": "é", "a": [1.0, None]}) == f"u{first}-{second}"
    assert second == "1821af94fe269fa9"
    written = plan("triggers: {log: hi}", web()).reports[-1].after["metadata"]
    assert written["labels"] == {"done.eventrules.io/sample": "true"}
    assert written["annotations"] == {"done.eventrules.io/sample": "ud9fb55c138e4"}
    elsewhere = plan("triggers: {log: hi}", web() | {"kind": "ConfigMap"}).reports[-1].after
    assert elsewhere["metadata"]["labels"] == {"done.eventrules.io/sample": "ud9fb55c138e4"}


@pytest.mark.parametrize(
    ("event", "extra", "name", "key"),
    [
        ("ADD", "", "report-4aa8c06117", "ae26850b43687ee1a02c1da018245c56"),
        (
            "ADD",
            "oncePer: object.metadata.name",
            "report-3297a9da5b",
            "faa2f671eadb952c7cf14d5402fe84b9",
        ),
        ("UPDATE", "", "report-3b410ce0e1", "b31f734ce75be855d2062387c2d484d2"),
        ("DELETE", "", "report-4bd0d08a44", "5cb7fdbc6aeaacf240dc7f4593a37387"),
        ("SYNC", "", "report-8fd978f45a", "719f4ef65ece652754edd0e4560f1c07"),
    ],
)
def test_generated_names_and_keys_never_change(event, extra, name, key):
    create, call = effects(plan(extra + TRIGGERS, web(), event=event))
    assert create.body["metadata"] == {"name": name, "namespace": "shop"}
    assert call.headers["idempotency-key"] == key


def test_the_keys_of_items_never_change():
    rule = """
    context: {maps: {list: {resource: configmaps}}}
    triggers:
      - {http: {url: "https://hooks.example.com/"}, forEach: "['a', 'a', maps[0], {map: maps[0]}]"}
    """
    for version in "12":
        calls = effects(plan(rule, web(), stored(config_map("one", "shop"), version)))
        assert [call.headers["idempotency-key"] for call in calls] == [
            "598869809050500f18f0f043077bd033",
            "002f3106cd2dfddcc687036bbc2c8733",
            "7e6441c5358b024a574916cb1a27e6bd",
            "0bbb1aa059cf17bdbefc1b81b4ad16c7",
        ]


@pytest.mark.parametrize("event", ["ADD", "UPDATE", "DELETE", "SYNC"])
def test_only_an_update_gets_a_new_key_for_each_version(event):
    calls = [effects(plan(TRIGGERS, web(version), event=event))[1] for version in "12"]
    assert (calls[0].headers != calls[1].headers) is (event == "UPDATE")


def test_a_long_generated_name_keeps_its_whole_suffix():
    rule = TRIGGERS.replace("report-", "x" * 80)
    short, long = (effects(plan(each, web()))[0].body["metadata"] for each in (TRIGGERS, rule))
    assert long["name"] == "x" * 53 + short["name"].removeprefix("report-")


def test_a_label_belongs_to_one_uid():
    assert is_label_of(UID, label_for(UID))
    assert is_label_of(UID, label_for_value(UID, 1))
    for other in (label_for("copy"), label_for_value("copy", 1), "", "true", None, 1):
        assert not is_label_of(UID, other)


def test_bookkeeping_is_no_change():
    busy = web("8", labels={"done.eventrules.io/other": "true"})
    busy["metadata"]["annotations"] = {"done.eventrules.io/other": "u1"}
    busy["metadata"]["managedFields"] = [{"manager": "someone"}]
    assert fingerprint(busy) == fingerprint(web())
    assert fingerprint(web(labels={"app": "web"})) != fingerprint(web())


ONCE_PER = "oncePer: object.metadata.name" + TRIGGERS
KEY = "done.eventrules.io/sample"


@pytest.mark.parametrize(
    ("before", "count", "name"),
    [
        (None, 1, "report-3297a9da5b"),
        (label_for_value(UID, "format 1"), 1, "report-3297a9da5b"),
        (label_for_value(UID, "other") + "-1", 2, "report-b81985f09f"),
        (label_for_value(UID, "other") + "-41", 42, "report-b00c8bd36a"),
    ],
)
def test_only_firings_after_the_first_have_their_count_in_names(before, count, name):
    planned = plan(ONCE_PER, web(labels=before and {KEY: before}))
    assert effects(planned)[0].body["metadata"]["name"] == name
    written = planned.reports[-1].after["metadata"]["annotations"]
    assert written == {KEY: f"{label_for_value(UID, 'web')}-{count}"}


@pytest.mark.parametrize("count", ["", "-1", "-42"])
def test_the_same_value_is_done_whatever_its_count_and_place(count):
    label = label_for_value(UID, "web") + count
    for body in (web(labels={KEY: label}), web(labels={KEY: "true"}, annotations={KEY: label})):
        assert plan(ONCE_PER, body).reports == []


def test_once_per_can_follow_a_label_that_it_names():
    rule = """
    oncePer: object.metadata.labels."done.eventrules.io/other"
    triggers: {log: hi}
    """
    labels = {KEY: label_for_value(UID, "u1"), "done.eventrules.io/other": "u1"}
    assert plan(rule, web(labels=labels)).reports == []
    assert plan(rule, web(labels=labels | {"done.eventrules.io/other": "u2"})).reports


def test_once_per_can_follow_a_label_through_the_context():
    rule = """
    oncePer: other
    context: {other: {value: '{{ object.metadata.labels."done.eventrules.io/other" }}'}}
    triggers: {log: hi}
    """
    labels = {KEY: label_for_value(UID, "u1"), "done.eventrules.io/other": "u1"}
    assert plan(rule, web(labels=labels)).reports == []


def test_a_sync_can_send_an_empty_body():
    rule = "triggers: {http: {url: 'https://a.example/', body: '', headers: {Content-Type: a/b}}}"
    assert effects(plan(rule, web(), event="SYNC"))[0].body == b""
