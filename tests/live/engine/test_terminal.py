"""What a person at a terminal sees."""

import subprocess

import pytest

from tests.support.engine import COMMAND
from tests.support.engine_rules import STAMP, rule
from tests.support.terminal import on_a_terminal


@pytest.fixture
def dry_run(engines, cluster):
    path = engines.write(rule(STAMP, filter={"prefix": "wanted"}))
    return "run", path, "--dry-run", "--once", "--kubeconfig", cluster.kubeconfig


def test_colour_unless_it_is_turned_off(maps, dry_run):
    maps.create("wanted")
    assert "\x1b[32m+   data:" in on_a_terminal(*dry_run)
    plain = on_a_terminal(*dry_run, NO_COLOR="1")
    assert "+   data:" in plain and "\x1b" not in plain


def test_a_long_list_shows_its_progress_and_leaves_no_trace(maps, dry_run):
    for number in range(210):
        maps.create(f"other-{number}")
    assert "Listing: 200 objects so far\r\x1b[K" in on_a_terminal(*dry_run)


def test_a_reader_that_leaves_early_causes_no_traceback(maps, dry_run):
    maps.create("wanted")
    command = [*COMMAND, *dry_run]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        log = process.stderr.read().decode()
    assert "starting" in log and "Error" not in log and "error" not in log
