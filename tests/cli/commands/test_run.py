import json
import os
import signal

import pytest

from eventrules.errors import UsageError
from eventrules.service.address import parse_address
from tests.support.engine import Process


@pytest.mark.parametrize(
    ("text", "address"),
    [
        ("127.0.0.1:8080", ("127.0.0.1", 8080)),
        ("localhost:0", ("localhost", 0)),
        (":65535", ("", 65535)),
        ("[::1]:80", ("::1", 80)),
        ("[::]:80", ("::", 80)),
    ],
)
def test_an_address_is_read_and_shown(text, address):
    assert parse_address(text) == address
    assert str(parse_address(text)) == text


@pytest.mark.parametrize(
    "text",
    [
        *("", "8080", "localhost", "localhost:", "localhost:http", ":65536", ":-1", "::1:80"),
        *("http://localhost:80", "a..b:80", "a b:80", f"{'a' * 64}:80", "[]:80", ":80\n"),
    ],
)
def test_a_bad_address_is_refused_with_examples(text):
    with pytest.raises(UsageError, match=r"is not HOST:PORT.*write 127\.0\.0\.1:8080"):
        parse_address(text)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--listen", "8080"], "--listen '8080' is not HOST:PORT"),
        (["--lease", "ours"], "--lease is for --leader-elect"),
        (["--leader-elect", "--lease", "a/b"], "--lease 'a/b' is no name for a Lease"),
        (["--leader-elect", "--lease", ""], "--lease '' is no name for a Lease"),
        (["--leader-elect", "--once"], "--leader-elect and --listen are for a run that keeps"),
    ],
)
def test_a_bad_call_gives_one_message(options, message):
    command = Process("run", "rules.yaml", *options).wait()
    assert command.status == 2
    [line] = command.stderr.splitlines()
    assert line.startswith(f"error: {message}")


def test_with_json_logs_the_last_words_are_json_too(tmp_path):
    rules = tmp_path / "rules.yaml"
    rules.write_text("name: a\nwatch: {resource: pods}\ntriggers: [log: a]\n")
    command = Process("run", rules, "--log-format", "json").wait()
    line = json.loads(command.stderr)
    assert (command.status, line["level"], line["message"]) == (1, "error", "cannot run")
    assert line["error"].startswith("there is no kubeconfig")

    rules.write_text(rules.read_text() + "filtre: {}\n")
    command = Process("run", rules, "--log-format", "json").wait()
    line = json.loads(command.stderr)
    assert (command.status, line["message"], line["at"]) == (2, "bad file", f"{rules}:4")
    assert "filtre" in line["error"]


def test_during_the_start_sighup_does_nothing_and_sigterm_ends_it_cleanly(tmp_path):
    os.mkfifo(rules := tmp_path / "rules.yaml")
    command = Process("run", rules)
    with rules.open("w"):  # Returns once the command waits to read it.
        command.signal(signal.SIGHUP)
        command.stop()
    assert (command.status, command.stderr) == (0, "")
