"""Two uses, the Roles and the output of the recipes that copy, restart and alert."""

import json
import re
from base64 import b64encode

import pytest
import yaml

from tests.support.cluster import config_map, node, pod
from tests.support.offline import run_offline
from tests.support.recipes import (
    READY,
    container_status,
    deployment,
    namespace_named,
    secret,
    terminated,
)

NOW = "2030-01-01T12:00:00Z"
WRITERS = [
    *("configmap-restart", "secret-copy", "secret-copy-cleanup"),
    *("oom-alert", "crash-logs", "node-startup-taint", "pod-zone"),
]
RESTART = {"eventrules.io/restart": "true"}


def use(recipe, params, **keys):
    return json.dumps({"use": recipe, "params": params, **keys})


def uses(recipe, first, second):
    return f"{use(recipe, first)}\n---\n{use(recipe, second, suffix='b')}"


def preview(folder, rules, objects):
    command = f"run r.yaml --from m.json -o json --now {NOW}"
    finished = run_offline(folder, command, {"r.yaml": rules, "m.json": objects})
    assert finished.status == 0, finished.output
    return finished


def acting(folder, rules, *objects):
    """The rules that act, by the namespace and name of their target."""
    found = {}
    for action in preview(folder, rules, list(objects)).actions:
        place = "/".join(filter(None, map(action["target"].get, ("namespace", "name"))))
        found.setdefault(place, set()).add(action["rule"])
    return found


def namespace(name, label, value):
    return namespace_named(name) | {
        "metadata": {"name": name, "labels": {f"eventrules.io/{label}": value}}
    }


def encoded(text):
    return b64encode(text.encode()).decode()


@pytest.mark.parametrize("recipe", WRITERS)
def test_two_uses_that_would_fight_are_refused(tmp_path, recipe):
    finished = run_offline(tmp_path, "check r.yaml", {"r.yaml": uses(recipe, {}, {})})
    assert (finished.status, "would fight" in finished.output) == (2, True), finished.output


def test_two_sources_cannot_share_an_opt_in(tmp_path):
    rules = uses("secret-copy", {}, {"source": "vault"})
    assert "would fight" in run_offline(tmp_path, "check r.yaml", {"r.yaml": rules}).output


@pytest.mark.parametrize(
    ("recipe", "first", "second"),
    [
        *((each, {}, {"optIn": "b"}) for each in [*WRITERS, "warnings-to-chat"]),
        *(
            (each, {"namespaces": "a"}, {"namespaces": "b"})
            for each in WRITERS
            if each != "node-startup-taint"
        ),
        ("configmap-restart", {}, {"optIn": "b", "secrets": True}),
        ("warnings-to-chat", {}, {"url": {"fromEnv": "OTHER_CHAT"}}),
    ],
)
def test_two_uses_that_keep_apart_load(tmp_path, recipe, first, second):
    rules = uses(recipe, first, second)
    finished = run_offline(tmp_path, "check --strict r.yaml", {"r.yaml": rules})
    assert finished.status == 0, finished.output


def test_each_configmap_restart_follows_its_own(tmp_path):
    objects = []
    for value in ("true", "b"):
        labels, volumes = {"eventrules.io/restart": value}, [{"configMap": {"name": value}}]
        user = deployment(value, "x", labels, volumes=volumes)
        user["metadata"]["annotations"] = {"eventrules.io/config-hashes": json.dumps({value: "h0"})}
        objects += [user, config_map(value, "x", labels=labels)]
    found = acting(tmp_path, uses("configmap-restart", {}, {"optIn": "b"}), *objects)
    assert found == {"x/true": {"configmap-restart"}, "x/b": {"configmap-restart-b"}}


def test_each_secret_copy_serves_its_own_namespaces(tmp_path):
    def shared(name, source):
        return secret(name, source, {"token": encoded("new")}, {"eventrules.io/copy-to": "*"})

    def outdated(name, home, value):
        return secret(name, home, {}, labels={"eventrules.io/copy": value})

    found = acting(
        tmp_path,
        uses("secret-copy", {}, {"optIn": "b", "source": "vault"}),
        *(namespace(name, "accept-secrets", value) for name, value in (("x", "true"), ("y", "b"))),
        *(shared(name, "shared-secrets") for name in ("api", "old")),
        *(shared(name, "vault") for name in ("db", "old")),
        outdated("old", "x", "true"),
        outdated("old", "y", "b"),
        outdated("api", "y", "true"),
    )
    assert found == {
        "x/api": {"secret-copy"},
        "x/old": {"secret-copy-update"},
        "y/db": {"secret-copy-b"},
        "y/old": {"secret-copy-update-b"},
    }


def test_each_secret_copy_cleanup_deletes_only_its_own(tmp_path):
    def copy(name, value):
        source = {"eventrules.io/copied-from": "vault"} if value == "b" else None
        body = secret(name, "x", {}, source, {"eventrules.io/copy": value})
        written = {"f:metadata": {"f:labels": {"f:eventrules.io/copy": {}}}}
        body["metadata"]["managedFields"] = [{"manager": "eventrules", "fieldsV1": written}]
        return body

    found = acting(
        tmp_path,
        uses("secret-copy-cleanup", {}, {"optIn": "b", "source": "vault"}),
        *(namespace(name, "remove-copies", "true") for name in ("shared-secrets", "vault")),
        namespace("x", "accept-secrets", "b"),
        secret("wanted", "vault", {}, {"eventrules.io/copy-to": "x"}),
        *(copy("wanted", "b"), copy("orphan", "b"), copy("released", "true")),
    )
    assert found == {"x/orphan": {"secret-copy-cleanup-b"}, "x/released": {"secret-copy-cleanup"}}


@pytest.mark.parametrize(
    ("recipe", "label"),
    [("oom-alert", "oom-alert"), ("pod-zone", "copy-zone"), ("node-startup-taint", "untaint")],
)
def test_each_use_serves_its_own_pods(tmp_path, recipe, label):
    agent = pod("agent", "kube-system", {f"eventrules.io/{label}": "b"}, nodeName="n1")
    agent["metadata"]["ownerReferences"] = [{"kind": "DaemonSet", "name": "node-agent"}]
    agent["status"] = READY | {
        "containerStatuses": [container_status("a", terminated("OOMKilled"))]
    }
    taint = {"key": "eventrules.io/starting", "effect": "NoSchedule"}
    home = node("n1", {"topology.kubernetes.io/zone": "a"}, [taint])
    found = acting(tmp_path, uses(recipe, {}, {"optIn": "b"}), agent, home)
    assert list(found.values()) == [{f"{recipe}-b"}]


def test_each_warnings_to_chat_posts_for_its_own_namespaces(tmp_path):
    objects = []
    for name, value in (("x", "true"), ("y", "b")):
        event = {"apiVersion": "v1", "kind": "Event", "type": "Warning", "lastTimestamp": NOW}
        objects += [
            namespace(name, "warnings-to-chat", value),
            event | {"metadata": {"name": "e", "namespace": name}},
        ]
    found = acting(tmp_path, uses("warnings-to-chat", {}, {"optIn": "b"}), *objects)
    assert found == {"x/e": {"warnings-to-chat"}, "y/e": {"warnings-to-chat-b"}}


@pytest.mark.parametrize(("secrets", "verbs"), [(False, set()), (True, {"get", "list", "watch"})])
def test_configmap_restart_reads_secrets_only_if_asked(tmp_path, secrets, verbs):
    files = {"r.yaml": use("configmap-restart", {"secrets": secrets})}
    printed = run_offline(tmp_path, "rbac r.yaml --service-account ops:engine", files).stdout
    grants = [grant for role in yaml.safe_load_all(printed) for grant in role.get("rules", [])]
    assert grants
    assert {v for each in grants if "secrets" in each["resources"] for v in each["verbs"]} == verbs


@pytest.mark.parametrize("output", ["text", "json"])
def test_a_preview_of_configmap_restart_is_the_same_for_any_password(tmp_path, output):
    def shown(password):
        objects = [
            secret("restart-key", "eventrules", {"key": encoded("k" * 32)}),
            secret("db", "x", {"password": encoded(password)}, labels=RESTART),
            deployment("web", "x", RESTART, volumes=[{"secret": {"secretName": "db"}}]),
        ]
        files = {"r.yaml": use("configmap-restart", {"secrets": True}), "m.json": objects}
        text = run_offline(tmp_path, f"run r.yaml --from m.json -o {output}", files).stdout
        return re.sub(r'"time": ?"[^"]*"', "", text)

    assert "eventrules.io/config-hashes" in shown("hunter2")
    assert shown("hunter2") == shown("letmein")
