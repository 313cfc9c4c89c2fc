"""What helm prints is read as kubectl reads it, by every command that takes manifests."""

import json

import pytest

from tests.support.argo import as_yaml, event_source, k8s, sensor
from tests.support.engine import Process
from tests.support.offline import run_offline

RULE = """\
name: r
watch: {resource: secrets}
filter: {labels: app=last}
triggers: [{log: seen}]
"""
SECRET = """\
apiVersion: v1
kind: Secret
metadata:
  name: s
  labels:
    app: last
"""
TWICE = SECRET.replace("    app:", "    app: hunter2\n    app:")
TWICE_AS_JSON = """\
{"apiVersion": "v1",
 "kind": "Secret",
 "metadata": {
   "name": "s",
   "labels": {
     "app": "hunter2",
     "app": "last"}}}
"""
PULLED = "Pulled: example.com/hunter2:1.0.0\nDigest: sha256:0a1b\n---\n"
DEFINITION = """\
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: things.example.com}
spec:
  group: example.org
  group: example.com
  names: {kind: Thing, plural: things}
  versions: [{name: v1}]
"""


def run(folder, text, command="run r.yaml --from m.yaml"):
    return run_offline(folder, command, {"r.yaml": RULE, "m.yaml": text}, text.encode())


@pytest.mark.parametrize("text", [TWICE, TWICE_AS_JSON], ids=["YAML", "JSON"])
@pytest.mark.parametrize(("file", "name"), [("m.yaml", "m.yaml"), ("-", "standard input")])
@pytest.mark.parametrize("command", ["run r.yaml", "explain r.yaml --object secret/s"])
def test_the_last_of_a_repeated_key_wins_with_a_warning(tmp_path, command, file, name, text):
    finished = run(tmp_path, text, f"{command} --from {file}")
    assert finished.status == 0
    assert finished.stdout == run(tmp_path, SECRET, f"{command} --from {file}").stdout
    [warning] = [line for line in finished.stderr.splitlines() if "`app` is given twice" in line]
    assert f"{name}:7" in warning
    assert "hunter2" not in finished.output


def test_a_repeated_map_is_replaced_and_not_merged(tmp_path):
    finished = run(tmp_path, SECRET + "  labels: {other: label}\n")
    assert (finished.status, "0 actions" in finished.output) == (0, True)


def test_warnings_are_log_lines_among_json_logs(tmp_path):
    finished = run(tmp_path, PULLED + TWICE, "run r.yaml --from - --log-format json -o json")
    lines = [json.loads(line) for line in finished.stderr.splitlines()]
    places = [line["at"] for line in lines if line["level"] == "warning"]
    assert (places, len(finished.actions)) == (["standard input:1", "standard input:10"], 1)


def test_a_key_repeated_in_every_object_neither_fails_nor_floods(tmp_path):
    finished = run(tmp_path, "---\n".join([TWICE] * 150))
    assert (finished.status, finished.stderr.count("given twice")) == (0, 100)
    assert "50 more" in finished.stderr


@pytest.mark.parametrize("command", ["run r.yaml --from m.yaml", "import argo m.yaml"])
def test_two_objects_with_no_line_between_them_stay_an_error(tmp_path, command):
    finished = run(tmp_path, SECRET + SECRET, command)
    assert finished.status == 2
    assert "m.yaml:8: error" in finished.stderr
    assert "---" in finished.stderr


ITEM = "".join(f"  {line}\n" for line in SECRET.splitlines())
LIST = f"apiVersion: v1\nkind: List\nitems:\n-{ITEM[1:]}"


@pytest.mark.parametrize(("second", "fix"), [(ITEM, "a dash"), (LIST, "---")], ids=["item", "list"])
def test_a_list_that_would_lose_an_object_stays_an_error(tmp_path, second, fix):
    finished = run(tmp_path, LIST + second)
    assert (finished.status, finished.stderr.count("error"), fix in finished.stderr) == (2, 1, True)


def test_a_skipped_document_gets_no_other_warning(tmp_path):
    finished = run(tmp_path, PULLED.removesuffix("---\n") + PULLED + SECRET)
    assert (finished.status, finished.stderr.count("WARNING")) == (0, 1)


@pytest.mark.parametrize("command", ["check r.yaml --strict", "rbac r.yaml --service-account a:b"])
def test_definitions_from_helm_are_read_with_warnings(tmp_path, command):
    files = {"r.yaml": RULE.replace("secrets", "things"), "crd.yaml": PULLED + DEFINITION}
    finished = run_offline(tmp_path, f"{command} --crd crd.yaml", files)
    assert finished.status == 0
    assert "crd.yaml:1: warning" in finished.stderr
    assert "crd.yaml:9: warning" in finished.stderr
    assert "example.org" not in finished.stdout


def test_the_importer_takes_the_last_of_a_repeated_key():
    text = PULLED + as_yaml(event_source(namespace="last"), sensor())
    text = text.replace("      namespace: last", "      namespace: first\n      namespace: last")
    line = text[: text.index("namespace: last")].count("\n") + 1
    finished = Process("import", "argo", stdin=text).wait()
    assert (finished.status, "- last" in finished.stdout) == (0, True)
    assert f"standard input:{line}: warning: the key `namespace` is given twice" in finished.stderr


def test_the_importer_takes_the_last_of_a_key_repeated_in_an_inline_manifest():
    template = k8s("create", None, source={"inline": TWICE})
    finished = Process("import", "argo", stdin=as_yaml(event_source(), sensor(template))).wait()
    assert (finished.status, "app: last" in finished.stdout) == (0, True)
    assert "in its line 7, the key `app` is given twice" in finished.stderr
    assert "hunter2" not in finished.stdout + finished.stderr


def test_the_importer_refuses_an_inline_manifest_over_the_limit_of_a_file():
    template = k8s("create", None, source={"inline": SECRET + "#" * 1024 * 1024})
    finished = Process("import", "argo", stdin=as_yaml(event_source(), sensor(template))).wait()
    assert (finished.status, "larger than the limit of 1 MiB" in finished.stderr) == (1, True)


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("run r.yaml --from m.yaml", {"r.yaml": RULE + "name: other\n"}),
        ("test .", {"r.test.yaml": "cases: []\ncases: []\n"}),
    ],
)
def test_rules_and_their_tests_may_repeat_no_key(tmp_path, command, files):
    finished = run_offline(tmp_path, command, {"r.yaml": RULE, "m.yaml": SECRET} | files)
    assert (finished.status, "is given twice" in finished.output) == (2, True)


@pytest.mark.parametrize(
    "preamble",
    [
        PULLED,
        "Saving 1 charts\nDownloading hunter2 from repo\nDeleting outdated charts\n---\n",
        "NAME: hunter2\nSTATUS: pending-install\nCOMPUTED VALUES:\nimage: {tag: a}\nHOOKS:\n---\n",
    ],
    ids=["OCI chart", "dependency update", "dry run"],
)
def test_a_document_that_is_plainly_no_manifest_is_skipped_with_a_warning(tmp_path, preamble):
    finished = run(tmp_path, preamble + SECRET)
    assert (finished.status, finished.stdout) == (0, run(tmp_path, SECRET).stdout)
    [warning] = finished.stderr.splitlines()
    assert "m.yaml:1" in warning
    assert "skipped" in warning
    assert "hunter2" not in warning


@pytest.mark.parametrize(
    "document",
    [
        "metadata: {name: a}",
        "apiVersion: v1",
        "kind: Secret",
        "ApiVersion: v1\nKind: Secret",
        "apiVersion:v1\nkind:Secret",
        "spec: {replicas: 1}",
        "stringData: {a: b}",
        "items: []",
        "objects: [{apiVersion: v1, kind: Secret, metadata: {name: a}}]",
        "{apiVersion: v1, kind: List, items: [{Pulled: a}]}",
    ],
)
def test_what_may_be_a_damaged_object_stays_an_error(tmp_path, document):
    finished = run(tmp_path, f"{SECRET}---\n{document}\n")
    assert (finished.status, "m.yaml:8: error" in finished.stderr) == (2, True)


@pytest.mark.parametrize("text", [PULLED, "Error: chart not found\n", RULE, '{"error": 1}'])
def test_a_file_with_no_object_at_all_stays_an_error(tmp_path, text):
    finished = run(tmp_path, text)
    assert (finished.status, "not a Kubernetes object" in finished.stderr) == (2, True)
