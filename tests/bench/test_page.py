"""The documented benchmark commands take too long to run, so they are only parsed."""

import re
import sys
from pathlib import Path

import typer

from eventrules.cli.main import app
from tests.bench.__main__ import parse
from tests.bench.scenarios import SCENARIOS

PAGE = (Path(__file__).parents[2] / "docs/performance.md").read_text(encoding="utf-8")
METHOD = Path(__file__).with_name("README.md").read_text(encoding="utf-8")


def test_the_benchmark_takes_the_options_shown():
    calls = re.findall(r'^make bench ARGS="(.*)"', METHOD, re.MULTILINE)
    parsed = [parse([*call.split(), "--peers-python", sys.executable]) for call in calls]
    assert any(options.reuse and options.profile for options in parsed)


def test_each_deployment_shown_has_its_own_lease():
    run = typer.main.get_command(app).commands["run"]
    calls = re.findall(r"^eventrules run (.*)", PAGE, re.MULTILINE)
    leases = {run.make_context("run", call.split()).params["lease"] for call in calls}
    assert len(leases - {None}) == len(calls) > 0


def test_the_scenarios_and_their_rounds_are_those_that_run():
    listed = dict(re.findall(r"^\| `([a-z-]+)` \| (\d+) \|", METHOD, re.MULTILINE))
    assert listed == {name: str(stages[0].rounds) for name, stages in SCENARIOS.items()}
