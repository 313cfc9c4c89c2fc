"""Removals that reach further than anyone can have meant do not load."""

import textwrap

import pytest

from tests.support.cluster import pod
from tests.support.engine import Process
from tests.support.offline import run_offline
from tests.support.reviews import MARK, rule_text

DELETE = {"delete": {}}
EACH = {"forEach": "pods", "target": "item", **DELETE}
SOME = {"prefix": "a"}
OWN_NAME = "{{ object.metadata.name }}"


def listing(**keys):
    return {"pods": {"list": {"resource": "pods", **keys}}}


def from_all_pods(trigger, **values):
    context = listing(namespace="*") | {name: {"value": text} for name, text in values.items()}
    whole = {**(EACH if "forEach" in trigger else DELETE), **trigger}
    return rule_text(whole, filter=SOME, context=context)


REFUSED = {
    "no filter": rule_text(DELETE),
    "evict": rule_text({"evict": {}}),
    "a dry run": rule_text(DELETE, dryRun=True),
    "any namespace": rule_text(DELETE, within=["a", "**"]),
    "an exclusion": rule_text(DELETE, watch={"excludeNamespaces": "kube-*"}),
    "an exclusion by field": rule_text(DELETE, filter={"fields": "metadata.namespace!=a"}),
    "an exclusion by selector": rule_text(
        DELETE, watch={"namespaceSelector": "kubernetes.io/metadata.name notin (a,b)"}
    ),
    "a window": rule_text(DELETE, filter={"during": "Sat"}),
    "its own window": rule_text(DELETE, filter={"during": "{{ object.spec.os || 'Sat' }}"}),
    "a schedule": rule_text(DELETE, watch={"schedule": "@daily"}),
    "terminating": rule_text(DELETE, filter={"terminating": True}),
    "one of two resources": rule_text(DELETE, on=["pods", "nodes"]),
    "object by name": rule_text({"target": "object", **DELETE}),
    "object in a list": rule_text({**EACH, "forEach": "[object]"}),
    "object in a value": rule_text(
        {"target": "it", **DELETE}, context={"it": {"value": "{{ object }}"}}
    ),
    "object looked up": rule_text(
        {"target": "it", **DELETE}, context={"it": {"get": {"resource": "po", "name": OWN_NAME}}}
    ),
    "a list of all": from_all_pods({"forEach": "pods"}),
    "a projection": from_all_pods({"forEach": "pods[*]"}),
    "a slice": from_all_pods({"forEach": "sort_by(pods, &metadata.name)[1:]"}),
    "an index": from_all_pods({"target": "pods[0]"}),
    "a value": from_all_pods({"forEach": "all"}, all="{{ pods }}"),
    "a map": from_all_pods({"forEach": "some.all"}, some={"all": "{{ pods }}"}),
    "a when that ignores the item": from_all_pods({"forEach": "pods", "when": "object.spec"}),
    "a guard that ignores the item": from_all_pods({"forEach": "object.spec && pods"}),
    "a list that has no namespace": rule_text(EACH, on="nodes", filter=SOME, context=listing()),
    "a list in every namespace": rule_text(EACH, on="namespaces", context=listing()),
    "a list of all but one": rule_text(
        EACH, filter=SOME, context=listing(namespace="*", fields="metadata.namespace!=a")
    ),
}

LOADED = {
    "a namespace": rule_text(DELETE, within="a"),
    "a pattern": rule_text(DELETE, within="preview-*"),
    "a namespace selector": rule_text(DELETE, watch={"namespaceSelector": "env=dev"}),
    "a negative field": rule_text(DELETE, filter={"fields": "status.phase!=Running"}),
    "said so": rule_text({**DELETE, "when": "`true`"}),
    "said so of a list": from_all_pods({"forEach": "pods", "when": "`true`"}),
    "a conditional target": rule_text({"target": "if(object.spec.nodeName, object)", **DELETE}),
    "items as a condition": rule_text(
        {**EACH, "forEach": "object.spec.volumes", "target": "object"}
    ),
    "a filtered list": from_all_pods({"forEach": "pods[?status.phase == 'Failed']"}),
    "a filtered value": from_all_pods({"target": "bad[0]"}, bad="{{ pods[?status.reason] }}"),
    "a group": from_all_pods({"forEach": "group_by(pods, &status.phase).Failed"}),
    "a when on the item": from_all_pods({"forEach": "pods", "when": "item.status.reason"}),
    "a when on the target": from_all_pods({"target": "pods[0]", "when": "pods[0].status.reason"}),
    "a list as a condition": from_all_pods({"target": "if(length(pods) > `9`, object)"}),
    "a list in a named namespace": rule_text(EACH, context=listing(namespace="a")),
    "a list in chosen namespaces": rule_text(EACH, on="ns", filter=SOME, context=listing()),
    "a list with a selector": rule_text(EACH, context=listing(namespace="*", labels="a=b")),
}


def check(folder, text):
    return run_offline(folder, "check r.yaml", {"r.yaml": text})


@pytest.mark.parametrize("text", REFUSED.values(), ids=REFUSED)
def test_a_removal_that_nothing_narrows_is_an_error(tmp_path, text):
    checked = check(tmp_path, text)
    assert checked.status == 2, checked.output
    assert 'say so with when: "`true`"' in checked.stdout


@pytest.mark.parametrize("empty", [{"prefix": ""}, {"prefix": []}, {"labels": {}}, {"when": []}])
def test_an_empty_filter_narrows_nothing(tmp_path, empty):
    assert check(tmp_path, rule_text(DELETE, filter=empty)).status == 2


@pytest.mark.parametrize("text", LOADED.values(), ids=LOADED)
def test_a_narrowed_removal_loads(tmp_path, text):
    checked = check(tmp_path, text)
    assert checked.status == 0, checked.output


@pytest.mark.parametrize("kind", ["delete", "evict"])
@pytest.mark.parametrize("command", ["check", "run --from p.json", "run", "rbac --helm-values"])
def test_a_removal_for_each_item_needs_a_target(tmp_path, command, kind):
    trigger = {"forEach": "pods", "when": "item.status.reason", kind: {}}
    files = {
        "r.yaml": rule_text(trigger, filter=SOME, context=listing()),
        "p.json": [pod("a", "b")],
    }
    extra = " --once --kubeconfig none" * (command == "run")
    refused = run_offline(tmp_path, f"{command} r.yaml{extra}", files)
    assert refused.status == 2
    assert "r.yaml:1: error: this `" in refused.output
    assert "add `target: item`" in refused.output


def test_check_warns_of_an_optional_part_in_the_selector_of_a_removal(tmp_path):
    context = listing(labels={"tier": "batch", "app": "{{? object.metadata.labels.app }}"})
    assert "if this is left out" in check(tmp_path, rule_text(EACH, context=context)).stdout
    marking = rule_text({"forEach": "pods", "target": "item", **MARK}, context=context)
    assert "0 warnings" in check(tmp_path, marking).stdout


def test_a_preview_logs_what_check_warns_of(tmp_path):
    files = {"r.yaml": rule_text(DELETE, within="b"), "p.json": [pod("a", "b")]}
    previewed = run_offline(tmp_path, "run r.yaml --from p.json", files)
    assert previewed.status == 0
    assert "r.yaml:1" in previewed.stderr
    assert "this removes all pods in b" in previewed.stderr


def test_the_importer_makes_a_dry_run_of_a_sensor_that_deletes_everything(tmp_path):
    manifests = """
        apiVersion: argoproj.io/v1alpha1
        kind: EventSource
        metadata: {name: s}
        spec: {resource: {e: {version: v1, resource: pods, eventTypes: [ADD]}}}
        ---
        apiVersion: argoproj.io/v1alpha1
        kind: Sensor
        metadata: {name: s}
        spec:
          dependencies: [{name: d, eventSourceName: s, eventName: e}]
          triggers:
            - template:
                name: t
                k8s:
                  operation: delete
                  source: {resource: {apiVersion: v1, kind: Pod, metadata: {name: x}}}
                  parameters:
                    - {src: {dependencyName: d, dataKey: body.metadata.name}, dest: metadata.name}
                    - src: {dependencyName: d, dataKey: body.metadata.namespace}
                      dest: metadata.namespace
    """
    imported = Process("import", "argo", stdin=textwrap.dedent(manifests)).wait()
    assert check(tmp_path, imported.stdout).status == 0
    assert "dryRun: true" in imported.stdout
    assert "removes all pods in the cluster" in imported.stderr
