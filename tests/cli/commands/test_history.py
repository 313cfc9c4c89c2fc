"""`history`, and the reading of logs that it shares with `undo`."""

import json
import re
import tracemalloc
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.action_logs import REPLICAS, log_line
from tests.support.offline import run_offline
from tests.support.terminal import on_a_terminal

STARTING = '{"time": "2030-01-31T08:00:00.000Z", "level": "info", "message": "starting"}\n'
A, B, C = (log_line(name, second) for second, name in enumerate("abc"))
LOG = STARTING + A + B + C
TEXT = '2030-01-31T09:00:00.000Z INFO    patch done rule=shrink target="Deployment shop/a"\n'


def history(folder, log, options=""):
    data = log if isinstance(log, bytes) else log.encode()
    return run_offline(folder, f"history e.log {options}", {"e.log": data})


def names(finished):
    return re.findall(r"^(?:\S+Z )?[\w-]+: \w+ \w+ (?:\w+/)?(\S+)", finished.stdout, re.MULTILINE)


def prefixed(prefix):
    return "".join(prefix + line for line in LOG.splitlines(keepends=True))


def printed_line(name, second, **fields):
    """As `-o json` has it."""
    line = json.loads(log_line(name, second))
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "namespace": "shop", "name": name}
    kept = {key: line[key] for key in ("time", "rule", "event", "uid", "resourceVersion")}
    own = {"trigger": "patch", "target": target, "outcome": "done", "changes": [REPLICAS]}
    return json.dumps(kept | own | fields) + "\n"


@pytest.mark.parametrize(
    "log",
    [
        prefixed("[pod/eventrules-7d9/eventrules] "),
        prefixed("[pod/eventrules-7d9/eventrules] 2030-01-31T09:00:00.123456789Z "),
        prefixed("2030-01-31T10:00:00.123456789+01:00 "),
        LOG.replace("\n", "\r\n").encode("utf-8-sig"),
        LOG.replace("\n", "\r\n").encode("utf-16"),
        LOG.encode("utf-16-be"),
        A.encode("utf-8-sig") + (B + C).encode("utf-8-sig"),
        LOG.rstrip(),
        C + B + A,
        A + B + LOG + B + C,
        "".join(json.dumps(json.loads(each), separators=",:") + "\n" for each in (A, B, C)) + LOG,
        printed_line("a", 0) + B + printed_line("b", 1) + C,
        b'Defaulted container\n\n\xff\x00\n[1]\n{"message": 5, "trigger": []}\n' + LOG.encode(),
        LOG + log_line(message="firing done") + log_line(message="label done"),
    ],
    ids=lambda _: "",
)
def test_a_log_reads_the_same_however_it_comes(tmp_path, log):
    plain = history(tmp_path, LOG)
    assert names(plain) == ["a", "b", "c"]
    assert history(tmp_path, log) == (0, plain.stdout, "")


def test_files_and_standard_input_are_read_together(tmp_path):
    files = {"1.log": C + A, "2.log": A}
    assert names(run_offline(tmp_path, "history 1.log - 2.log", files, B.encode())) == list("abc")
    assert names(run_offline(tmp_path, "history", stdin=LOG.encode("utf-16"))) == list("abc")


@pytest.mark.parametrize(
    ("log", "number"),
    [
        (A + B + C[:-30], 3),
        (A + B + C[:30], 3),
        (C[50:] + A + B, 1),
        (A + C[:-30] + B, 2),
        ((A + B + C).encode("utf-16")[:-31], 3),
        ((A + B).encode() + log_line("X").encode().replace(b"X", b"\xe9"), 3),
        (A + B + log_line(changes=[{"path": []}]), 3),
        (A + B + log_line(changes=[{"path": ["a", 1]}]), 3),
        (A + B + log_line(changes=[{"path": ["a"] * 5000, "before": 1}]), 3),
        (A + B + C.replace(": 3", ": " + "[" * 900 + "]" * 900), 3),
        (A + B + C.replace(": 3", ": " + "[" * 90_000 + "]" * 90_000), 3),
        (A + B + C.replace(": 3", ": 1e999"), 3),
        (A + B + log_line(subresource="eviction"), 3),
        (A + B + log_line(time="2030-01-31T09:00:00"), 3),
        (A + B + log_line(time="0001-01-01T00:00:00+10:00"), 3),
        (A + B + log_line(rule=5), 3),
    ],
    ids=lambda each: each if isinstance(each, int) else "",
)
def test_a_damaged_line_is_named_and_the_others_are_read(tmp_path, log, number):
    finished = history(tmp_path, log)
    assert (finished.status, names(finished)) == (0, ["a", "b"])
    cause = "this line is cut off or damaged, so an action may be missing"
    assert finished.stderr == f"e.log:{number}: warning: {cause}\n"


def test_many_damaged_lines_get_few_warnings(tmp_path):
    warnings = history(tmp_path, A + (B[:-30] + "\n") * 100).stderr.splitlines()
    assert (len(warnings), warnings[-1].endswith("the same goes for 95 later lines")) == (5, True)


def test_a_line_far_longer_than_a_runtimes_buffer_is_read(tmp_path):
    change = {"path": ["spec", "a"], "after": "x" * 500_000}
    assert "x" * 500_000 in history(tmp_path, log_line(changes=[change])).stdout


@pytest.mark.parametrize("command", ["history", "undo --rule shrink"])
@pytest.mark.parametrize(
    ("log", "cause"),
    [
        (TEXT * 3, "this log is text, not JSON"),
        (STARTING * 3, "there is no action in 3 lines"),
        ("", "there is no action in 0 lines"),
    ],
)
def test_a_log_that_is_of_no_use_gets_one_message(tmp_path, command, log, cause):
    finished = run_offline(tmp_path, f"{command} e.log", {"e.log": log})
    error, fix = finished.output.splitlines()
    assert (finished.status, error, fix[:7]) == (2, f"e.log: error: {cause}", "  fix: ")


def test_actions_in_text_beside_json_get_a_warning(tmp_path):
    finished = history(tmp_path, TEXT + B)
    assert (names(finished), "actions in text lines" in finished.stderr) == (["b"], True)


@pytest.mark.parametrize("path", ["missing.log", "."])
def test_a_file_that_cannot_be_read_is_named(tmp_path, path):
    finished = run_offline(tmp_path, f"history {path}")
    assert (finished.status, f"{path}: error: cannot be read" in finished.stderr) == (2, True)


@pytest.mark.parametrize("before", ["    ", "+   ", "echo: log Pod ", "[pod/a/b]     "])
def test_what_a_dry_run_quotes_from_an_object_is_no_action(tmp_path, before):
    assert names(history(tmp_path, A + before + B)) == ["a"]


@pytest.mark.parametrize(
    ("options", "selected"),
    [
        ("--rule other", ["b"]),
        ("--object deploy/a", ["a"]),
        ("--object Deployment.apps/b", ["b"]),
        ("--object policies/a", ["a"]),
        ("--object no/n", ["n"]),
        ("-n lab", ["a"]),
        ("-n lab -n shop", ["a", "b", "a"]),
        ("--since 2030-01-31T09:00:01Z -n shop", ["b"]),
    ],
)
def test_filters(tmp_path, options, selected):
    log = A + log_line("b", 1, rule="other")
    log += log_line(second=2, target="Policy lab/a", apiVersion="example.com/v1")
    log += log_line(second=3, target="Node n", apiVersion="v1")
    assert names(history(tmp_path, log, options)) == selected


def test_since_takes_a_duration(tmp_path):
    ages = {"old": timedelta(hours=3), "new": timedelta(hours=1)}
    log = "".join(
        log_line(n, time=(datetime.now(UTC) - age).isoformat()) for n, age in ages.items()
    )
    assert names(history(tmp_path, log, "--since 2h")) == ["new"]


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("--rule shrunk", 1, "no action of the rule 'shrunk', only of shrink"),
        ("--object pod/a", 1, "no action in the log fits"),
        ("--object a", 2, "write --object as RESOURCE/NAME"),
        ("--since yesterday", 2, "is not a duration"),
        ("--since 2030-01-31T09:00", 2, "is not a timestamp"),
    ],
)
def test_a_filter_that_is_wrong_or_leaves_nothing_says_so(tmp_path, options, status, message):
    finished = history(tmp_path, LOG, options)
    assert (finished.status, finished.stdout, message in finished.stderr) == (status, "", True)


def test_each_action_is_shown_as_a_preview_shows_it(tmp_path):
    container = ["spec", "containers", {"name": "app"}]
    hidden = {"before": "[redacted, old value]", "after": "[redacted]", "withheld": True}
    changes = [
        {"path": ["spec", "containers", {"name": "side"}], "after": {"name": "side"}},
        {"path": [*container, "image"], "before": "a:1", "after": "a:2"},
        {"path": [*container, "env", {"name": "A"}, "value"], **hidden},
        {"path": ["metadata", "finalizers", {"$value": "a/b"}], "before": "a/b", "index": 0},
    ]
    log = log_line(changes=changes)
    log += log_line(second=1, message="http failed", detail="no \x1b[2J", changes=None)
    log += log_line(second=2, message="patch dry-run", changes=[])
    assert history(tmp_path, log).stdout.splitlines() == [
        "2030-01-31T09:00:00Z shrink: patch Deployment shop/web on SYNC",
        "    spec:",
        "      containers:",
        "        - name: app",
        "-         image: a:1",
        "+         image: a:2",
        "          env:",
        "            - name: A",
        '-             value: "[redacted, old value]"',
        '+             value: "[redacted]"',
        "+       - name: side",
        "    metadata:",
        "      finalizers:",
        "-       - a/b",
        "",
        "2030-01-31T09:00:01Z shrink: http Deployment shop/web on SYNC (failed)",
        "    no \\x1b[2J",
        "",
        "2030-01-31T09:00:02Z shrink: patch Deployment shop/web on SYNC (dry-run)",
        "",
        "1 action done, 1 dry-run, 1 failed.",
    ]


def test_text_from_a_log_cannot_steer_the_terminal(tmp_path):
    odd = "\x1b[2J\x9b\u202e"
    changes = [{"path": [odd, {odd: odd}, odd], "before": odd, "after": {odd: [odd]}}]
    changes += [{"path": [odd, "a"], "after": 1}, {"path": [odd], "before": 2}]
    finished = history(tmp_path, log_line(odd, rule=odd, event=odd, detail=odd, changes=changes))
    assert (finished.status, set(finished.output) & set("\x1b\x9b\u202e")) == (0, set())


def test_the_lines_of_an_older_release_are_shown(tmp_path):
    absent = dict.fromkeys(["event", "apiVersion", "uid", "resourceVersion", "changes"])
    printed = json.loads(printed_line("b", 0))
    printed = {key: printed[key] for key in ("rule", "trigger", "target", "outcome")}
    log = log_line("a", **absent) + json.dumps(printed)
    assert names(history(tmp_path, log)) == ["b", "a"]
    assert names(history(tmp_path, log, "--object deploy/a")) == ["a"]


def test_undo_of_dry_runs_and_failures_needs_no_cluster(tmp_path):
    files = {"e.log": log_line(message="patch dry-run") + log_line(message="patch failed")}
    finished = run_offline(tmp_path, "undo e.log --rule shrink --apply --kubeconfig none", files)
    assert (finished.status, "there is nothing to undo" in finished.stderr) == (1, True)


def test_only_the_selected_actions_are_kept(tmp_path):
    history(tmp_path, A)  # What it imports does not count.
    with (tmp_path / "long.log").open("w") as file:
        file.writelines(log_line(f"other-{number}", rule="other") for number in range(10_000))
        file.write(A)
    tracemalloc.start()
    try:
        finished = run_offline(tmp_path, "history long.log --rule shrink")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert names(finished) == ["a"]
    assert peak < (tmp_path / "long.log").stat().st_size / 4


def test_a_long_log_shows_its_progress_on_a_terminal(tmp_path):
    (log := tmp_path / "e.log").write_text(A + STARTING * 50_000)
    assert "Reading: 50,000 lines so far, 1 selected\r\x1b[K" in on_a_terminal("history", log)
