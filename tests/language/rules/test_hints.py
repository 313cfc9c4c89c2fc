"""A hint is true, or there is none."""

import re

import pytest
import yaml

from eventrules.language.problems import InvalidInput
from eventrules.language.rules.loader import parse_rules
from eventrules.planning.triggers import SYNTAX
from tests.support.cluster import pod
from tests.support.offline import run_offline

RULE = {"name": "r", "watch": {"resource": "pods"}, "triggers": [{"log": "seen"}]}
PODS = [pod("web", "team-a"), pod("web-driver", "kube-system"), pod("etl", "batch")]
PODS[2]["metadata"]["annotations"] = {"team": "a"}
for each, year in zip(PODS, (2200, 2200, 2020), strict=True):
    each["metadata"]["creationTimestamp"] = f"{year}-01-01T00:00:00Z"


def rule_with(text):
    keys = yaml.safe_load(text)
    return yaml.safe_dump(RULE | keys | {"watch": RULE["watch"] | keys.get("watch", {})})


def hint(text):
    with pytest.raises(InvalidInput) as caught:
        parse_rules(rule_with(text), "r.yaml", SYNTAX)
    [problem] = caught.value.problems
    return problem.fix


@pytest.mark.parametrize(
    ("mistake", "chosen"),
    [
        ("watch: {namespaces: '!kube-system'}", {"web", "etl"}),
        ("watch: {namespaces: '!batch, !team-a'}", {"web-driver"}),
        ("watch: {namespaces: '!*-system'}", {"web", "etl"}),
        ("filter: {name: web}", {"web"}),
        ("watch: {names: [web]}", {"web"}),
        ("filter: {suffix: -driver}", {"web-driver"}),
        ("filter: {prefix: '*-driver'}", {"web-driver"}),
        ("filter: {annotations: {team: a}}", {"etl"}),
        ("filter: {excludeLabels: keep}", {"web", "web-driver", "etl"}),
        ("filter: {createdBefore: 2025-01-31}", {"etl"}),
        ("filter: {newerThan: 10m}", {"web", "web-driver"}),
        ("filter: {unless: object.spec.nodeName}", {"web", "web-driver", "etl"}),
        ("delay: 10m", {"etl"}),
        ("filter: {olderThan: 1h, since: object.metadata.creationTimestamp}", set()),
        ("retries: 3", {"web", "web-driver", "etl"}),
    ],
)
def test_what_a_hint_says_to_write_does_what_was_meant(tmp_path, mistake, chosen):
    advised = re.findall("`([^`]+: .+)`", hint(mistake))[-1]
    files = {"r.yaml": rule_with(advised), "pods.json": PODS}
    assert run_offline(tmp_path, "check r.yaml --strict", files).status == 0
    finished = run_offline(tmp_path, "run r.yaml --from pods.json -o json")
    assert {action["target"]["name"] for action in finished.actions} == chosen


def test_the_hint_to_leave_a_namespace_out_serves_namespaces_themselves(tmp_path):
    [advised] = re.findall("`(.+)`", hint("watch: {resource: namespaces, namespaces: '!a'}"))
    homes = [{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": n}} for n in "ab"]
    files = {"r.yaml": rule_with(advised).replace("pods", "namespaces"), "m.json": homes}
    finished = run_offline(tmp_path, "run r.yaml --from m.json -o json", files)
    assert [action["target"]["name"] for action in finished.actions] == ["b"]


def test_a_hint_about_one_entry_keeps_the_others():
    assert hint("watch: {namespaces: [team-a, '!kube-system']}").startswith("remove this entry")


def test_a_rules_name_that_slipped_under_watch_is_sent_back():
    with pytest.raises(InvalidInput) as caught:
        parse_rules("watch: {resource: pods, name: r}\ntriggers: {log: a}", "r.yaml", SYNTAX)
    assert any("belongs at the top level" in each.fix for each in caught.value.problems)


def test_a_context_entry_is_not_sent_to_the_triggers():
    assert hint("context: {x: {http: {url: a}}}").startswith("a context entry cannot call a URL")


@pytest.mark.parametrize(
    "mistake",
    [
        "watch: {skipTheseNamespaces: [a]}",
        "watch: {ignoreEvents: [ADD]}",
        "watch: {excludeResources: a}",
        "watch: {events: '!DELETE'}",
        "filter: {notPrefix: a}",
        "filter: {notTerminating: true}",
        "filter: {then: a}",
        "noDryRun: true",
        "skip: true",
        "retry: {minDelay: 1s}",
        "context: {x: {set: 1}}",
        "triggers: {event: {message: a, type: Abnormal}}",
        "triggers: {events: [ADD]}",
    ],
)
def test_another_word_is_not_taken_for_a_slip(mistake):
    assert re.match("the keys here are|use one of those", hint(mistake))


@pytest.mark.parametrize(
    "mistake",
    [
        "count: 1",
        "timeout: 1s",
        "watch: {limit: 5}",
        "filter: {message: a}",
        "filter: {resource: jobs}",
        "limit: {count: 1, per: 1s, attempts: 2}",
        "retry: {when: object}",
        "context: {x: {get: {resource: pods, name: a, labels: a=b}}}",
        "context: {x: {list: {resource: pods, filter: {prefix: a}}}}",
        "triggers: {log: a, message: b}",
        "triggers: {delete: {force: true}}",
        "triggers: {evict: {propagationPolicy: Orphan}}",
        "triggers: {http: {url: 'http://127.0.0.1', type: Normal}}",
    ],
)
def test_a_key_that_merely_has_a_namesake_is_not_sent_there(mistake):
    assert hint(mistake).startswith("the keys here are")


@pytest.mark.parametrize(
    ("mistake", "words", "corrected"),
    [
        ("watch: {namspace: a}", "mean `namespaces`?", "watch: {namespaces: a}"),
        ("watch: {events: CREATE}", "mean `ADD`?", "watch: {events: ADD}"),
        ("watch: {events: deleted}", "mean `DELETE`?", "watch: {events: DELETE}"),
        ("watch: {labelSelector: a=b}", "mean `labels`, under `filter`?", "filter: {labels: a=b}"),
        ("filter: {namespace: a}", "mean `namespaces`, under `watch`?", "watch: {namespaces: a}"),
        (
            "filter: {ignore_namespace: a}",
            "mean `excludeNamespaces`, under `watch`?",
            "watch: {excludeNamespaces: a}",
        ),
        (
            "excludedNamespaces: [a]",
            "mean `excludeNamespaces`, under `watch`?",
            "watch: {excludeNamespaces: [a]}",
        ),
        (
            "watch: {namespaceLabels: a=b}",
            "mean `namespaceSelector`?",
            "watch: {namespaceSelector: a=b}",
        ),
        ("watch: {cron: '@daily'}", "mean `schedule`?", "watch: {schedule: '@daily'}"),
        ("schedule: '@daily'", "belongs under `watch`;", "watch: {schedule: '@daily'}"),
        ("watch: {during: Mon}", "belongs under `filter`;", "filter: {during: Mon}"),
        ("filter: {label: a=b}", "mean `labels`?", "filter: {labels: a=b}"),
        ("filter: {label: false}", "belongs at the top level;", "label: false"),
        ("labels: a=b", "belongs under `filter`;", "filter: {labels: a=b}"),
        ("dryrun: 'true'", "mean `dryRun`?", "dryRun: true"),
        ("filters: [a]", "mean `filter`?", "filter: {when: object}"),
        ("allowedNamespaces: a", "mean `allowNamespaces`?", "allowNamespaces: a"),
        ("filter: {where: object}", "mean `when`?", "filter: {when: object}"),
        ("triggers: {mergePatch: {a: 1}}", "mean `patch`?", "triggers: {patch: {a: 1}}"),
        ("triggers: {delet: true}", "mean `delete`?", "triggers: {delete: {}}"),
        ("retry: {count: 3}", "mean `attempts`?", "retry: {attempts: 3}"),
        ("patch: {a: 1}", "belongs under `triggers`;", "triggers: {patch: {a: 1}}"),
        (
            "context: {x: {list: {resource: pods}, labels: a=b}}",
            "belongs under `context.x.list`;",
            "context: {x: {list: {resource: pods, labels: a=b}}}",
        ),
        (
            "triggers: {delete: {when: object}}",
            "belongs under `triggers`;",
            "triggers: {delete: {}, when: object}",
        ),
        (
            "triggers: {delete: {gracePeriod: 1}}",
            "mean `gracePeriodSeconds`?",
            "triggers: {delete: {gracePeriodSeconds: 1}}",
        ),
    ],
)
def test_a_slip_or_a_misplaced_key_gets_its_one_correction(mistake, words, corrected):
    assert words in hint(mistake)
    assert len(parse_rules(rule_with(corrected), "r.yaml", SYNTAX)) == 1


@pytest.mark.parametrize(
    "mistake",
    [
        "watch: {namespaces: -kube-system}",
        "watch: {namespaces: not kube-system}",
        "allowNamespaces: '!kube-system'",
        "context: {x: {list: {resource: pods, namespace: '!kube-system'}}}",
        "context: {x: {get: {resource: pods, name: a, namespace: 'kube-system*'}}}",
    ],
)
def test_no_other_namespace_is_suggested(mistake):
    assert "kube-system" not in hint(mistake)
