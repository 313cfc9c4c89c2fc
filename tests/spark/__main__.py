"""Runs real Spark jobs on the sandbox. With no options, it runs the Livy job of docs/spark.md."""

import argparse
import shlex
import signal
import subprocess
import sys
import time

from eventrules.errors import EventrulesError
from tests.spark.errors import CheckError
from tests.spark.page import read_page
from tests.spark.releases import CURRENT, installed
from tests.spark.scenarios import scenarios_of
from tests.spark.testbed import new_testbed
from tests.support.engine import COMMAND


def parse_options(names):
    parser = argparse.ArgumentParser(prog="python -m tests.spark", description=__doc__)
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument(
        "--page",
        action="store_true",
        help="run every spark-submit command of the page, and two of them on Spark 2.4 too",
    )
    choice.add_argument(
        "--only",
        nargs="+",
        choices=names,
        default=[f"livy-pool-{CURRENT.version}"],
        metavar="NAME",
        help=f"run just these scenarios: {', '.join(names)}",
    )
    parser.add_argument(
        "--engine-command",
        type=shlex.split,
        default=COMMAND,
        metavar="COMMAND",
        help="what to run in place of `eventrules`. It gets `run RULES --kubeconfig FILE`, and "
        "must reach 127.0.0.1. Both files are in {folder}, which a container must mount at the "
        "same path",
    )
    return parser.parse_args()


def passes(scenario, page, engine_command):
    spark = installed(scenario.release)
    print(f"\n== {scenario.name}: {scenario.check.__doc__}")
    began = time.monotonic()
    try:
        with new_testbed(spark, page, engine_command) as testbed:
            scenario.check(testbed, scenario.command)
    except (CheckError, AssertionError) as error:  # The shared test helpers assert.
        print(f"error: {error}", file=sys.stderr)
        return False
    print(f"Passed in {time.monotonic() - began:.0f} s. The sandbox is gone.")
    return True


def main():
    page = read_page()
    scenarios = scenarios_of(page)
    options = parse_options([each.name for each in scenarios])
    chosen = [each for each in scenarios if options.page or each.name in options.only]
    failed = [each.name for each in chosen if not passes(each, page, options.engine_command)]
    if failed:
        raise CheckError(f"{len(failed)} of {len(chosen)} failed: {', '.join(failed)}")
    if len(chosen) > 1:
        print(f"\nAll {len(chosen)} passed.")


if __name__ == "__main__":
    sys.stdout.reconfigure(line_buffering=True)  # Stay in order with the engine's output.
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So an install cleans up too.
    try:
        main()
    except (EventrulesError, subprocess.CalledProcessError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
