"""Generated applies by rival managers give the predicted objects and conflicts."""

import json
from collections import Counter
from random import Random

import pytest

from eventrules.kube.merge.apply import apply_conflicts, preview_apply
from tests.support.merge_checks import assert_predicted, text
from tests.support.merge_samples import (
    CONFIG_MAP,
    DEPLOYMENT,
    FINALIZERS,
    NAMES,
    SECRET,
    SERVICE,
    WIDGET,
    deployment_spec,
    manifest,
    named,
    port,
)

STEPS = 80


class Manifests:
    def __init__(self, resource, namespace):
        self.random, self.resource, self.namespace = Random(resource.kind), resource, namespace

    def next(self):
        metadata = self.some(labels=self.map(), finalizers=self.few(FINALIZERS))
        fields = getattr(self, self.resource.kind.lower())()
        return manifest(self.resource, "applied", self.namespace, metadata=metadata, **fields)

    def few(self, choices):
        return self.random.sample(choices, self.random.randint(1, 3))

    def some(self, **fields):
        return {key: value for key, value in fields.items() if self.random.random() < 0.6}

    def value(self, usual="1", rare="2"):
        return usual if self.random.random() < 0.85 else rare

    def map(self, *values):
        return {name: self.value(*values) for name in self.few(NAMES[:3])}

    def entries(self):
        return [{"name": name, **self.some(value=self.value())} for name in self.few(NAMES)]

    def configmap(self):
        return self.some(data=self.map())

    def secret(self):
        return self.some(data=self.map("MQ==", "Mg=="), stringData=self.map())

    def service(self):
        numbers = self.few([1, 2, 3, 4])
        ports = [{**port(n), "targetPort": 8, **self.some(protocol="TCP")} for n in numbers]
        return {"spec": {"ports": ports, **self.some(selector=self.value({"a": "1"}, {"b": "1"}))}}

    def deployment(self):
        containers = [
            {**container, **self.some(env=self.entries(), args=[self.value()])}
            for container in named(*self.few(NAMES[:3]), image="app:1")
        ]
        extras = self.some(
            tolerations=[{"key": self.value("a", "b"), "operator": "Exists"}],
            securityContext=self.some(runAsUser=1, runAsGroup=2),
        )
        spec = deployment_spec({"containers": containers, **extras})
        return {
            "spec": {**spec, **self.some(replicas=self.value(2, 3), paused=self.value(False, True))}
        }

    def widget(self):
        spec = self.some(
            parts=self.entries(),
            tags=self.few(NAMES),
            steps=[self.value()],
            selector=self.value({"a": "1"}, {"b": "1"}),
            free=self.map(1, True),
        )
        return {"spec": {"size": 1, **spec}}


def apply(cluster, obj, manager, **query):
    return cluster.request(
        "PATCH",
        cluster.path(obj),
        obj,
        query={"fieldManager": manager, **query},
        headers={"Content-Type": "application/apply-patch+yaml"},
    )


def refused_paths(cluster, obj, manager):
    status, reply = apply(cluster, obj, manager, dryRun="All")
    return {cause["field"] for cause in reply["details"]["causes"]} if status == 409 else set()


@pytest.mark.parametrize(
    "resource", [CONFIG_MAP, SECRET, SERVICE, DEPLOYMENT, WIDGET], ids=lambda each: each.kind
)
def test_an_apply_does_what_its_preview_shows(request, cluster, namespace, resource):
    if resource is WIDGET:
        request.getfixturevalue("widgets")
    manifests, seen = Manifests(resource, namespace), Counter()
    _, live = apply(cluster, manifests.next(), "first")
    for _ in range(STEPS):
        wanted, manager = manifests.next(), manifests.random.choice(["first", "second"])
        conflicts = refused_paths(cluster, wanted, manager)
        note = {"manager": manager, "manifest": wanted, "live": live}
        assert set(apply_conflicts(resource, live, wanted, manager)) == conflicts, json.dumps(note)
        status, actual = apply(cluster, wanted, manager, force="true")
        assert status == 200, actual
        predicted = preview_apply(resource, live, wanted, manager)
        assert_predicted(predicted, actual, note)
        unpruned = preview_apply(resource, live, wanted, "nobody")
        seen.update(conflicts=bool(conflicts), removals=text(predicted) != text(unpruned))
        live = actual
        assert preview_apply(resource, live, wanted, manager) == live or resource is SECRET
    assert min(seen["conflicts"], seen["removals"]) >= 5, seen


def test_an_update_under_the_same_name_is_another_manager(cluster, namespace):
    first = manifest(CONFIG_MAP, "updated", namespace, data={"a": "1", "b": "1"})
    path = CONFIG_MAP.path(namespace)
    live = cluster.expect("POST", path, first, query={"fieldManager": "me"})
    wanted = {**first, "data": {"a": "2"}}
    assert apply_conflicts(CONFIG_MAP, live, wanted, "me") == [".data.a"]
    assert refused_paths(cluster, wanted, "me") == {".data.a"}
    _, actual = apply(cluster, wanted, "me", force="true")
    assert preview_apply(CONFIG_MAP, live, wanted, "me")["data"] == actual["data"]
    assert actual["data"] == {"a": "2", "b": "1"}
