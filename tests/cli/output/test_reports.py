import json
import logging

from eventrules.cli.output.reports import Printer
from eventrules.cli.output.terminal import Console
from eventrules.kube.objects import Ref
from eventrules.planning.actions import Outcome, Report

DROPPED = Report("r", "http", Ref("v1", "Pod", "x", "a"), Outcome.DROPPED, "over the limit")


def print_a_drop(*, as_json):
    printer = Printer(Console(), as_json=as_json, dry_run=False)
    printer.reported(DROPPED, 0.0)
    printer.print_summary()
    return printer


def test_a_drop_is_counted_and_logged_quietly_and_is_no_failure(capsys, caplog):
    with caplog.at_level(logging.DEBUG, "eventrules"):
        assert not print_a_drop(as_json=False).has_failures
    assert capsys.readouterr().out == "0 actions done, 1 dropped.\n"
    assert [(each.levelname, each.msg) for each in caplog.records] == [("DEBUG", "http dropped")]


def test_a_drop_is_a_line_of_json(capsys):
    print_a_drop(as_json=True)
    line = json.loads(capsys.readouterr().out)
    assert (line["outcome"], line["message"]) == ("dropped", "over the limit")
