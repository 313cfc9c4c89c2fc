import pytest

from eventrules.planning.label import label_for, label_key
from tests.support.cluster import pod
from tests.support.offline import run_offline


def rule(keys="", events="ADD", trigger="log: hello", resource="pods"):
    watch = f"{{resource: {resource}, events: [{events}]}}"
    return f"{{name: r, watch: {watch}, {keys} triggers: [{{{trigger}}}]}}"


def stored_pod(namespace="x", **metadata):
    body = pod("a", namespace)
    body["metadata"] |= {"uid": "u1", "creationTimestamp": "2020-01-01T00:00:00Z", **metadata}
    return body


def explain(folder, rules, objects, options="--object pod/a"):
    files = {"r.yaml": rules, "m.json": objects}
    return run_offline(folder, f"explain r.yaml --from m.json {options}", files)


@pytest.mark.parametrize(
    ("rules", "metadata", "verdict", "detail"),
    [
        (rule(), {}, "on ADD fires", "  r: log Pod x/a\n      hello"),
        (
            rule(),
            {"labels": {label_key("r"): label_for("u1")}},
            "on ADD does not fire: already done",
            "records that it was handled",
        ),
        (rule(), {"labels": {label_key("r"): label_for("u2")}}, "on ADD fires", "another object"),
        (rule("label: false,"), {}, "on ADD fires", "only a running process knows"),
        (rule("dryRun: true,"), {}, "on ADD fires", "it only reports"),
        (
            rule("oncePer: object.kind, skipFirst: true,"),
            {},
            "on ADD does not fire: skipFirst records the first value",
            'oncePer is "Pod".',
        ),
        (
            rule("filter: {olderThan: 36500d},"),
            {},
            "on ADD does not fire: not old enough until 2119-12-08T00:00:00Z",
            'metadata.creationTimestamp = "2020-01-01T00:00:00Z"',
        ),
        (
            rule(),
            {"deletionTimestamp": "2020-01-02T00:00:00Z"},
            "on ADD does not fire: filter.terminating does not hold: not being deleted",
            "no    filter.terminating",
        ),
        (
            rule("checks: {that: object.status, message: no status},"),
            {},
            "on ADD is refused: no status",
            "no    checks: object.status\n          object.status = null",
        ),
        (
            rule("filter: {labels: app=web, when: 'length(object.status)'},"),
            {"labels": {"app": "db"}},
            "on ADD does not fire: filter.labels does not hold: app=web",
            'app = "db"\n  error filter.when: length(object.status)',
        ),
        (rule(trigger="log: 'a {{ object.status }}'"), {}, "on ADD fires, and fails", "(failed)"),
        (
            rule(trigger="log: a, when: object.status"),
            {},
            "on ADD fires, but every trigger is skipped: "
            "triggers[0].when does not hold: object.status",
            "",
        ),
        (rule(events="UPDATE"), {}, "on UPDATE would fire", "oldObject is taken to equal"),
        (rule(events="ADD, DELETE"), {}, "on ADD fires", "\nr on DELETE would fire"),
        (rule(resource="nodes"), {}, "does not apply: it watches nodes", ""),
        (rule(resource="pdos"), {}, "cannot run: unknown resource 'pdos'; did you mean pods?", ""),
    ],
)
def test_verdicts(tmp_path, rules, metadata, verdict, detail):
    status, stdout, stderr = explain(tmp_path, rules, [stored_pod(**metadata)])
    assert (status, stderr) == (0, "")
    assert stdout.splitlines()[:3] == ["Pod x/a in m.json", "", f"r {verdict}"]
    assert detail in stdout


@pytest.mark.parametrize(
    ("rules", "labels", "remembers", "renaming"),
    [
        (rule(), {}, True, True),
        (rule(), {label_key("r"): label_for("u2")}, True, True),
        (rule("label: false,"), {}, False, True),
        (rule(), {label_key("r"): label_for("u1")}, False, False),
        (rule("filter: {prefix: b},"), {}, False, False),
        (rule(events="SYNC"), {}, False, False),
    ],
)
def test_an_add_that_fires_may_be_remembered_as_done(tmp_path, rules, labels, remembers, renaming):
    stdout = explain(tmp_path, rules, [stored_pod(labels=labels)]).stdout
    assert ("A running engine remembers" in stdout) == remembers
    assert ("Renaming the rule" in stdout) == renaming


def test_values_are_cut_and_stay_text(tmp_path):
    rules = rule("filter: {when: object.metadata.annotations.a},")
    objects = [stored_pod(annotations={"a": "\x1b[2J\x9b\u202e" + "z" * 9000})]
    stdout = explain(tmp_path, rules, objects).stdout
    assert "\\u001b[2J\\x9b\\u202ezzz" in stdout
    assert len(stdout) < 1000


@pytest.mark.parametrize("wanted", ["pod/a", "secret/s"])
def test_secret_data_is_not_among_the_values(tmp_path, wanted):
    rules = rule(
        "context: {s: {get: {resource: secrets, name: s}},"
        " p: {value: '{{ base64_decode(s.data.p) }}'}},"
        "filter: {when: [object, s, p, s.data.p]}, oncePer: p,",
        trigger="patch: {metadata: {annotations: {p: '{{ p }}'}}}",
        resource=wanted.partition("/")[0],
    )
    metadata = {"name": "s", "namespace": "x"}
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": {"p": "aHVudGVy"}}
    stdout = explain(tmp_path, rules, [stored_pod(), secret], f"--object {wanted}").stdout
    assert "r on ADD fires\n" in stdout
    assert 'p = "[redacted]"' in stdout
    assert "s = <Secret s>" in stdout
    assert "hunter" not in stdout
    assert "aHVudGVy" not in stdout


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("--object po/a -n z", 0, "Pod z/a in"),
        ("--object po/a", 2, "is in x, z: choose one with -n"),
        ("--object po/a -n w", 1, "no po/a in w; there is one in x, z"),
        ("--object po/b", 1, "the files hold no po/b"),
        ("--object a", 2, "RESOURCE/NAME"),
        ("--object x/po/a", 2, "RESOURCE/NAME"),
        ("--object po/a -n X", 2, "no namespace name"),
        ("--object po/a --context c", 2, "--from uses no cluster"),
    ],
)
def test_choosing_the_object(tmp_path, options, status, message):
    finished = explain(tmp_path, rule(), [stored_pod("x"), stored_pod("z", uid="u2")], options)
    assert finished.status == status
    assert message in finished.output
