"""Our selectors choose, and refuse, exactly what the API server does."""

import pytest

from eventrules.language.errors import LanguageError
from eventrules.language.selectors import FieldSelector, LabelSelector
from tests.support.cluster import config_map, node, pod

LABELS = {
    "absent": None,
    "empty": {"a": ""},
    "x": {"a": "x"},
    "both": {"a": "y", "example.com/b": "x", "in": "notin"},
    "five": {"a": "05"},
    "huge": {"a": "9" * 20},
}
SELECTORS = [
    *("", " ", "a", "!a", "! a", "a=x", "a==x", "a = x", "a!=x", "a=", "a!=", "a=,a"),
    *("a in (x)", "a in (x, y)", "a in ()", "a in (x,)", "a in (,x)", "a in(x,,y)"),
    *("a notin (x)", "a notin (x,y)", "a notin ()", "a notin (,x)"),
    *("a>4", "a>5", "a<6", "a < 5", "a,a!=x,!example.com/b", "example.com/b=x"),
    *("in", "in=notin", "in in (notin)"),
    *("a,", ",a", "a,,a", "a b", "a=x y", "a=(x)", "!a=x", "a in x", "a in (x", "a in (x y)"),
    *("a>x", "a>", "a>-1", "a>=1", "a>" + "9" * 20, "a===x", "a=-x", "A/b", "a=" + "x" * 64),
]


def chosen_by_server(cluster, path, parameter, text):
    status, reply = cluster.request("GET", path, query={parameter: text})
    assert status in (200, 400)
    return "refused" if status == 400 else {item["metadata"]["name"] for item in reply["items"]}


def test_each_label_operator_with_the_label_present_absent_and_empty(cluster, namespace):
    for name, labels in LABELS.items():
        cluster.create(config_map(name, namespace, labels=labels))
    path = cluster.collection_path("v1", "ConfigMap", namespace)
    for text in SELECTORS:
        expected = chosen_by_server(cluster, path, "labelSelector", text)
        try:
            selector = LabelSelector.parse(text)
        except LanguageError:
            assert expected == "refused", text
            continue
        assert {name for name in LABELS if selector.matches(LABELS[name])} == expected, text
        assert chosen_by_server(cluster, path, "labelSelector", str(selector)) == expected, text


@pytest.mark.kubernetes("1.28", "the field selector spec.hostNetwork")
def test_field_selectors_and_their_special_cases(cluster, namespace):
    template = {"metadata": {"labels": {"a": "b"}}, "spec": pod("a", namespace)["spec"]}
    job_spec = {"template": {"spec": {**template["spec"], "restartPolicy": "Never"}}}
    replica_spec = {"selector": {"a": "b"}, "template": template}
    event = {"involvedObject": {"namespace": namespace}}

    def manifest(api_version, kind, name, **fields):
        metadata = {"name": name, "namespace": namespace}
        return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}

    cases = [
        (
            [
                pod("plain", namespace, schedulerName="none"),
                pod("bound", namespace, nodeName="n", hostNetwork=True),
            ],
            ["spec.hostNetwork=false", "spec.hostNetwork=", "spec.nodeName=", "spec.host==n"],
        ),
        (
            [node(f"{namespace}-a"), {**node(f"{namespace}-b"), "spec": {"unschedulable": True}}],
            ["spec.unschedulable=false", "spec.unschedulable!=true", "spec.unschedulable=true"],
        ),
        ([manifest("batch/v1", "Job", "a", spec=job_spec)], ["status.successful=0"]),
        ([manifest("v1", "ReplicationController", "a", spec=replica_spec)], ["status.replicas=0"]),
        (
            [
                manifest("v1", "Event", "a", source={"component": "x"}, reason="a,b=\\", **event),
                manifest("v1", "Event", "b", reportingComponent="x", **event),
            ],
            ["source=x", r"reason=a\,b\=\\", "source=x,reason!=,"],
        ),
    ]
    for manifests, selectors in cases:
        for each in manifests:
            cluster.create(each)
        collection = (manifests[0]["apiVersion"], manifests[0]["kind"], namespace)
        path, bodies = cluster.collection_path(*collection), cluster.list(*collection)
        for text in selectors:
            selector = FieldSelector.parse(text)
            ours = {body["metadata"]["name"] for body in bodies if selector.matches(body)}
            assert ours == chosen_by_server(cluster, path, "fieldSelector", text), text
