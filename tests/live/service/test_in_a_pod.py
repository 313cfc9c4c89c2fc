"""The process as a Deployment runs it: the ServiceAccount's identity, and JSON logs."""

import json
import signal
from datetime import UTC, datetime

from tests.support.cluster import config_map
from tests.support.engine import Process
from tests.support.operations import LISTEN, Listener, holder_of, log_lines, project
from tests.support.proxy import Respond
from tests.support.waiting import wait_for

RULE = """
name: echo
watch: {resource: configmaps, namespaces: [$NS]}
triggers:
  - log: "{{ object.data.text }}"
  - patch: {data: {seen: "yes"}}
"""


def bound_token(cluster, user, name):
    """A token that the server rejects once the Secret that is returned with it is deleted."""
    metadata = {"name": name, "namespace": "default"}
    secret = cluster.create({"apiVersion": "v1", "kind": "Secret", "metadata": metadata})
    spec = {"boundObjectRef": {"apiVersion": "v1", "kind": "Secret", "name": name}}
    reply = cluster.expect("POST", f"{cluster.path(user.service_account)}/token", {"spec": spec})
    return reply["status"]["token"], secret


def test_a_rotated_token_is_picked_up_with_no_failure_and_no_change_of_leader(
    engines, cluster, control_plane, namespace, tmp_path
):
    leases = {"apiGroups": ["coordination.k8s.io"], "resources": ["leases"]}
    user = cluster.user(
        [
            {"resources": ["configmaps"], "verbs": ["get", "list", "watch", "patch"]},
            {**leases, "verbs": ["get", "create", "update"]},
        ],
        namespace,
    )
    (old, old_secret), (new, _) = (bound_token(cluster, user, name) for name in ("old", "new"))
    files = {"ca.crt": control_plane.ca_file.read_text(), "namespace": namespace}
    mount = project(tmp_path / "account", {**files, "token": old})
    environment = {
        "KUBERNETES_SERVICE_HOST": "127.0.0.1",
        "KUBERNETES_SERVICE_PORT": control_plane.server.rpartition(":")[2],
        "EVENTRULES_SERVICE_ACCOUNT_DIR": str(mount),
    }
    options = ["-o", "json", "--leader-elect", *LISTEN]
    engine = Process("run", engines.write(RULE), *options, env=environment)
    try:
        cluster.create(config_map("before", namespace, {"text": "a"}))
        engine.wait_for_actions(trigger="patch")
        assert holder_of(cluster, "eventrules", namespace)

        project(mount, {**files, "token": new})
        cluster.delete(old_secret)
        wait_for(lambda: cluster.request("GET", "/api", token=old)[0] == 401)
        cluster.create(config_map("after", namespace, {"text": "b"}))
        engine.wait_for_actions(2, trigger="patch")
        assert Listener(engine).value("leader_terms_total") == 1
        assert engine.stop().status == 0
    finally:
        engine.kill()
    assert f"starting context=in-cluster server={control_plane.server}" in engine.stderr
    assert "released the Lease" in engine.stderr
    assert not any(text in engine.stderr + engine.stdout for text in ("ERROR", old, new))


def test_each_log_line_is_one_json_object_whatever_it_quotes(engines, cluster, namespace, proxy):
    text = 'a "quote"\n{"level": "error"}\x1b[2J é'
    proxy.inject(Respond(400), "PATCH", "/failing", times=None)
    rules = engines.write(RULE)
    began = datetime.now(UTC).replace(microsecond=0)
    options = ["--log-format", "json", "--leader-elect", *LISTEN]
    engine = engines.spawn(rules, *options, output="text", env={"TZ": "EAST-9"})
    for name in ("fine", "failing"):
        cluster.create(config_map(name, namespace, {"text": text}))
    engine.wait_for_log("patch done")
    engine.wait_for_log("patch failed")
    rules.write_text("name: [")
    engine.signal(signal.SIGHUP)
    engine.wait_for_log("reload failed")
    assert engine.stop().stdout == ""

    lines = log_lines(engine)
    assert all(began <= datetime.fromisoformat(each["time"]) <= datetime.now(UTC) for each in lines)
    by_message = {each["message"]: each for each in lines}
    assert {message: each["level"] for message, each in by_message.items()} == {
        **dict.fromkeys(["starting", "listening", "leading", "listed", "log done"], "info"),
        **dict.fromkeys(["patch done", "firing done", "stopping", "released the Lease"], "info"),
        **dict.fromkeys(["patch failed", "bad file"], "error"),
        "reload failed; the last good rules keep running": "error",
    }
    assert by_message["starting"]["rules"] == 1
    assert by_message["patch failed"]["rule"] == "echo"
    assert by_message["patch failed"]["target"].endswith(f"{namespace}/failing")
    assert by_message["log done"]["detail"].startswith('a "quote"')
    assert "\x1b" not in engine.stderr


def test_a_dry_run_with_json_logs_prints_only_json_on_standard_error(engines):
    engine = engines.spawn(RULE, "--log-format", "json", "--dry-run")
    engine.wait_for_log("listed")
    assert all(map(json.loads, engine.stop().stderr.splitlines()))
