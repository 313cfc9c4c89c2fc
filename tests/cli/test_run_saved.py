"""`run --from`, and what all the offline commands have in common."""

import json
import os
import subprocess
import sys

import pytest
import yaml

from tests.support.cluster import config_map, pod
from tests.support.offline import run_offline

HELM = """
    ---
    # Source: chart/templates/empty.yaml
    ---
    # Source: chart/templates/pod.yaml
    apiVersion: v1
    kind: Pod
    metadata:
      name: a
      creationTimestamp: null
      labels:
    ---
    apiVersion: x.example.com/v1
    kind: Widget
    metadata: {name: w}
"""


def rule(watch="resource: pods", keys="", trigger="log: hello"):
    return f"{{name: r, watch: {{{watch}}}, {keys} triggers: [{{{trigger}}}]}}"


def preview(folder, rules, manifests, options=""):
    files = {"r.yaml": rules, "m.yaml": manifests}
    return run_offline(folder, f"run r.yaml --from m.yaml -o json {options}", files)


def targets(finished):
    return [f"{a['target']['namespace']}/{a['target']['name']}" for a in finished.actions]


def test_lookups_read_every_file_and_standard_input(tmp_path):
    rules = rule(
        keys="context: {c: {get: {resource: cm, name: c}}},", trigger="log: '{{ c.data.k }}'"
    )
    files = {"r.yaml": rules, "m.json": [pod("a", "x")]}
    stdin = json.dumps(config_map("c", "x", {"k": "found"})).encode()
    finished = run_offline(tmp_path, "run r.yaml --from m.json --from - -o json", files, stdin)
    assert [action["message"] for action in finished.actions] == ["found"]
    assert (finished.status, "WARNING" in finished.stderr) == (0, False)


@pytest.mark.parametrize(
    ("watch", "options", "expected"),
    [
        ("resource: pods", "", ["default/a"]),
        ("resource: pods, namespaces: x", "-n x", ["x/a"]),
        ("resource: widgets, namespaces: x", "-n x", ["x/w"]),
        ("resource: widgets.x.example.com", "", ["default/w"]),
    ],
)
def test_an_object_without_a_namespace_is_placed(tmp_path, watch, options, expected):
    finished = preview(tmp_path, rule(watch), HELM, options)
    assert targets(finished) == expected
    assert "WARNING" not in finished.stderr


def test_a_stored_object_without_a_namespace_is_cluster_scoped(tmp_path):
    metadata = {"name": "w", "resourceVersion": "7"}
    widget = {"apiVersion": "x.example.com/v1", "kind": "Widget", "metadata": metadata}
    assert targets(preview(tmp_path, rule("resource: widgets.x.example.com"), [widget])) == ["/w"]


def test_n_narrows(tmp_path):
    assert targets(preview(tmp_path, rule(), [pod("a", "x"), pod("b", "z")], "-n z")) == ["z/b"]


@pytest.mark.parametrize(
    ("rules", "options", "warning"),
    [
        (rule("resource: pods, events: [UPDATE, DELETE]"), "", "hold no DELETE and UPDATE"),
        (rule("resource: pods, events: [ADD, DELETE]"), "", "may be incomplete"),
        (rule(keys="filter: {prefix: z},"), "", "fires for no object"),
        (rule("resource: nodes"), "", "the files hold no nodes"),
        (rule("resource: gadgets.x.io"), "", "the files hold no gadgets.x.io"),
        (rule("resource: deploymnets"), "", "did you mean deployments.apps?"),
        (rule("resource: pods, namespaces: x"), "", "does not watch default: add -n x"),
        (rule("resource: pods, namespaces: x"), "-n z", "-n leaves none of its namespaces"),
        (rule(keys="filter: {olderThan: 1h},"), "", "too young for olderThan: 1"),
        (rule(trigger="log: 'a {{ object.metadata.uid }}'"), "", "for want of metadata.uid"),
        (
            rule(keys="context: {c: {list: {resource: cm}}}, filter: {when: c},"),
            "",
            "it looks up cm, and the files hold none",
        ),
    ],
)
def test_it_says_what_it_could_not_preview(tmp_path, rules, options, warning):
    assert warning in preview(tmp_path, rules, HELM, options).stderr


def test_another_api_version_is_previewed_with_a_warning(tmp_path):
    old = {"apiVersion": "batch/v1beta1", "kind": "CronJob", "metadata": {"name": "c"}}
    finished = preview(tmp_path, rule("resource: cronjobs"), [old])
    assert targets(finished) == ["default/c"]
    assert "the files hold batch/v1beta1, but a run would see batch/v1" in finished.stderr


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        (rule(keys="context: {c: {list: {resource: pdos}}}, filter: {when: c},"), "mean pods?"),
        (rule(trigger="create: {apiVersion: v1, kind: Pdo, metadata: {name: a}}"), "unknown kind"),
        (rule("resource: nodes, namespaces: x"), "remove watch.namespaces"),
    ],
)
def test_a_rule_that_could_not_run_fails(tmp_path, rules, message):
    node = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": "m"}}
    finished = preview(tmp_path, rules, [pod("a", "x"), node])
    assert (finished.status, finished.actions[0]["outcome"]) == (1, "failed")
    assert message in finished.actions[0]["message"]


@pytest.mark.parametrize(
    "slip",
    [{"kind": "pod"}, {"kind": "Pod."}, {"kind": "\uff30\uff4f\uff44"}, {"apiVersion": "apps/v1"}],
)
def test_an_object_of_a_misspelt_kind_is_not_passed_over_in_silence(tmp_path, slip):
    finished = preview(tmp_path, rule(), [pod("a", "x"), pod("b", "x") | slip])
    assert targets(finished) == ["x/a"]
    assert "did you mean Pod in v1?" in finished.stderr


def test_every_bad_file_is_named(tmp_path):
    files = {"r.yaml": rule(), "table": "NAME READY\na 1/1\n"}
    command = "run r.yaml --from gone --from . --from table --from -"
    status, stdout, stderr = run_offline(tmp_path, command, files)
    assert (status, stdout) == (2, "")
    assert stderr.splitlines()[::2] == [
        "gone: error: cannot be read: No such file or directory",
        ".: error: this is a folder",
        "table:1: error: this is not a Kubernetes object",
        "standard input: error: there is nothing in it",
    ]


FILES = {
    "r.yaml": rule(trigger="log: '{{ object.metadata.annotations.a }}'") + "\n",
    "m.yaml": yaml.safe_dump(pod("a", "x", annotations={"a": "zoë\nb"}), allow_unicode=True),
    "r.test.yaml": """\
defaults:
  object:
    apiVersion: v1
    kind: Pod
    metadata: {name: a, annotations: {a: &text "zoë\\nb"}}
cases:
  - name: one
    expect: {log: *text}
""",
}
COMMANDS = ["test .", "run r.yaml --from m.yaml", "explain r.yaml --object po/a --from m.yaml"]
SAVED_AS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "markers": lambda text: f"# note\n---\n---\n{text}---\n".encode(),
    "json": lambda text: json.dumps(yaml.safe_load(text), indent="\t").encode(),
    "json-utf-16": lambda text: json.dumps(yaml.safe_load(text)).encode("utf-16"),
}


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_files_read_the_same_however_they_were_saved(tmp_path, save):
    saved = {name: save(text) for name, text in FILES.items()}
    clean = [run_offline(tmp_path, command, FILES) for command in COMMANDS]
    assert [finished.status for finished in clean] == [0, 0, 0]
    assert "zoë\\nb" in clean[1].stdout
    assert [run_offline(tmp_path, command, saved) for command in COMMANDS] == clean
    assert run_offline(tmp_path, "run r.yaml --from -", stdin=saved["m.yaml"]) == clean[1]


def test_a_pipe_gets_utf_8_whatever_the_locale(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    python = [sys.executable, "-m", "eventrules", *COMMANDS[1].split()]
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = subprocess.run(python, cwd=tmp_path, env=ascii_only, capture_output=True, check=True)
    assert "zoë" in done.stdout.decode()


def test_explain_suggests_a_name(tmp_path):
    files = {"r.yaml": rule(), "m.yaml": [pod("etl-1", "x")]}
    finished = run_offline(tmp_path, "explain r.yaml --object pod/etl1 --from m.yaml", files)
    assert (finished.status, "did you mean pod/etl-1?" in finished.stderr) == (1, True)


def test_the_help_has_examples_and_cuts_no_summary_short(tmp_path):
    commands = (
        "run check explain test status pause resume history undo rbac admission schema sandbox"
    )
    for command in ("", *commands.split()):
        assert "Example" in run_offline(tmp_path, f"{command} --help").stdout, command
    assert "..." not in run_offline(tmp_path, "--help").stdout.partition("Commands:")[2]


@pytest.mark.parametrize("command", COMMANDS)
def test_an_offline_command_imports_no_network_client(tmp_path, command):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    python = [sys.executable, "-X", "importtime", "-m", "eventrules", *command.split()]
    done = subprocess.run(python, cwd=tmp_path, capture_output=True, encoding="utf-8", check=True)
    imported = {line.rpartition("| ")[2].strip() for line in done.stderr.splitlines()}
    assert "eventrules.offline.preview" in imported
    assert not imported & {"aiohttp", "kubernetes_asyncio", "eventrules.cluster"}
