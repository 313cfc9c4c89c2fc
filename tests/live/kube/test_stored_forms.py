"""What we take for "no change" is no change to the API server."""

from random import Random

import pytest

from eventrules.kube.catalog import builtin_catalog
from eventrules.kube.merge.defaulting import canonical_quantity
from eventrules.kube.merge.patch import resolve_patch
from tests.support.merge_checks import assert_predicted, dry_patch, text
from tests.support.merge_samples import (
    APPEND,
    CONFIG_MAP,
    DELETE,
    DEPLOYMENT,
    REPLACE,
    SECRET,
    WIDGET,
    deployment_spec,
    manifest,
    named,
    port,
)

IMAGES = ["app", "app:latest", "app:1", "host.example:5000/a/app", f"app@sha256:{'0' * 64}"]
FROM_FIELD = {"fieldRef": {"fieldPath": "metadata.name"}}
POD_SPEC = {
    "containers": [
        *({"name": f"c{index}", "image": image} for index, image in enumerate(IMAGES)),
        {
            "name": "probed",
            "image": "app:1",
            "livenessProbe": {"httpGet": {"port": 80}},
            "ports": [{"containerPort": 80}],
            "env": [
                {"name": "a", "valueFrom": FROM_FIELD},
                {"name": "b", "valueFrom": {"resourceFieldRef": {"resource": "limits.cpu"}}},
            ],
        },
    ],
    "volumes": [
        {"name": "a"},
        {"name": "b", "configMap": {"name": "b"}},
        {"name": "c", "secret": {"secretName": "c"}},
        {"name": "d", "downwardAPI": {"items": [{"path": "d", **FROM_FIELD}]}},
        {"name": "e", "projected": {"sources": [{"serviceAccountToken": {"path": "e"}}]}},
        {"name": "f", "hostPath": {"path": "/f"}},
    ],
}
WEBHOOK = {
    "name": "a.example.com",
    "admissionReviewVersions": ["v1"],
    "sideEffects": "None",
    "clientConfig": {"url": "https://127.0.0.1:1"},
    "rules": [
        {"operations": ["CREATE"], "apiGroups": ["none"], "apiVersions": ["v1"], "resources": ["a"]}
    ],
}
SUBJECTS = [{"kind": "User", "name": "a"}, {"kind": "ServiceAccount", "name": "a"}]
ROLE = {"kind": "Role", "name": "a"}
ENDPOINTS = [{"addresses": [{"ip": "192.0.2.1"}], "ports": [{"port": 80}]}]
POLICY = {"ingress": [{"ports": [{"port": 80}]}]}


def check(cluster, resource, live, patch):
    resolved = resolve_patch(resource, live, patch)
    actual = dry_patch(cluster, live, resolved.body)
    assert_predicted(resolved.result, actual, patch)
    assert resolved.changed == (text(actual) != text(live))
    return resolved


@pytest.mark.parametrize(
    ("name", "fields", "patch"),
    [
        (
            "deployments",
            {"spec": deployment_spec(POD_SPEC)},
            {"spec": {**REPLACE, **deployment_spec(POD_SPEC)}},
        ),
        (
            "deployments",
            {"spec": deployment_spec(POD_SPEC)},
            {"spec": {"strategy": {"rollingUpdate": DELETE}}},
        ),
        (
            "services",
            {"spec": {"ports": [port(1)]}},
            {"spec": {"ports": [REPLACE, port(1)], "type": None, "sessionAffinity": ""}},
        ),
        (
            "rolebindings",
            {"subjects": SUBJECTS, "roleRef": ROLE},
            {"subjects": [APPEND, *SUBJECTS], "roleRef": {**REPLACE, **ROLE}},
        ),
        ("netpol", {"spec": POLICY}, {"spec": {"ingress": [APPEND, *POLICY["ingress"]]}}),
        ("endpoints", {"subsets": ENDPOINTS}, {"subsets": ENDPOINTS}),
        (
            "endpointslices",
            {"addressType": "IPv4", "endpoints": [], "ports": [{"port": 80}]},
            {"ports": [APPEND, {"port": 80}]},
        ),
        (
            "validatingwebhookconfigurations",
            {"webhooks": [WEBHOOK]},
            {"webhooks": [{**WEBHOOK, "rules": [APPEND, *WEBHOOK["rules"]]}]},
        ),
        ("secrets", {"data": {"a": "w6k="}}, {"stringData": {"a": "é"}}),
        ("configmaps", {}, {"data": {}, "metadata": {"labels": {"a": None}, "finalizers": []}}),
    ],
)
def test_restating_an_object_without_its_defaults_is_no_change(
    cluster, namespace, name, fields, patch
):
    resource = builtin_catalog().resolve(name)
    live = cluster.create(manifest(resource, "a", namespace, **fields))
    assert not check(cluster, resource, live, patch).changed


def test_string_data_is_stored_as_data(cluster, namespace):
    live = cluster.create(manifest(SECRET, "a", namespace, data={"a": "MQ==", "b": "MQ=="}))
    resolved = check(cluster, SECRET, live, {"stringData": {"a": "2"}, "data": {"a": "Mw=="}})
    assert resolved.result["data"] == {"a": "Mg==", "b": "MQ=="}


def test_a_misspelt_field_reaches_the_server_and_is_refused(cluster, namespace):
    live = cluster.create(manifest(CONFIG_MAP, "a", namespace))
    for value in ({}, [], "", 0, False, [APPEND], [{"name": "a", **DELETE}], REPLACE):
        resolved = resolve_patch(CONFIG_MAP, live, {"datta": value})
        assert resolved.changed, value
        assert dry_patch(cluster, live, resolved.body) is None, value


def test_null_leaves_a_key_out_of_a_new_entry_too(cluster, namespace):
    spec = deployment_spec({"containers": named("a", image="app:1")})
    live = cluster.create(manifest(DEPLOYMENT, "a", namespace, spec=spec))
    added = named("b", image="app:1", resources={"limits": {"cpu": None, "memory": "1Gi"}})
    patch = {"spec": {"template": {"spec": {"containers": added}}}}
    result = check(cluster, DEPLOYMENT, live, patch).result
    assert result["spec"]["template"]["spec"]["containers"][1]["resources"] == {
        "limits": {"memory": "1Gi"}
    }


@pytest.mark.parametrize("resource", [CONFIG_MAP, WIDGET], ids=lambda each: each.kind)
def test_a_label_can_be_added_to_any_body(request, cluster, namespace, resource):
    if resource is WIDGET:
        request.getfixturevalue("widgets")
    live = cluster.create(manifest(resource, "a", namespace, metadata={"labels": {"a": "1"}}))
    identity = {key: live["metadata"][key] for key in ("uid", "resourceVersion")}
    for metadata, left in [
        ({"labels": None}, {}),
        ({"labels": DELETE}, {}),
        ({"labels": {**REPLACE, "b": "1"}}, {"b": "1"}),
        ({"labels": {"$retainKeys": ["b"], "b": "1"}}, {"b": "1"}),
        ({"$retainKeys": ["name", "namespace"]}, {}),
    ]:
        resolved = resolve_patch(resource, live, {"metadata": metadata})
        resolved.body["metadata"].update(identity)
        resolved.body["metadata"]["labels"]["done"] = "x"
        actual = dry_patch(cluster, live, resolved.body)
        assert actual["metadata"]["labels"] == {**left, "done": "x"}


def test_quantities_are_respelt_as_the_server_respells_them(cluster, namespace):
    random = Random(1)
    wholes = ["0", "1", "8", "15", "100", "1000", "1024", "2048", "1500", "1000000", "1048576"]
    decimals = ["", "", ".0", ".5", ".25", ".000", ".001", ".250", ".1000", ".500000", ".250001"]
    suffixes = ["", "m", "k", "M", "G", "Ki", "Mi", "Gi", "Ti"]
    given = [0.5, 2.0, 1.25, 1000, 0.001, 1.125]
    given += ["".join(map(random.choice, (wholes, decimals, suffixes))) for _ in range(600)]
    hard = {f"example.com/q{index}": quantity for index, quantity in enumerate(given)}
    limits = [{"type": "example.com/any", "max": hard}]
    ranges = builtin_catalog().resolve("limitranges")
    actual = cluster.create(manifest(ranges, "a", namespace, spec={"limits": limits}))
    respelt = {k: canonical_quantity(q) for k, q in hard.items() if canonical_quantity(q) != q}
    assert respelt == {key: actual["spec"]["limits"][0]["max"][key] for key in respelt}
    assert len(respelt) > 300
