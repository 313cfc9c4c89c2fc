"""`eventrules run --from`: a dry run on saved manifests."""

import logging
from collections.abc import Sequence
from datetime import UTC, datetime

from eventrules.cli.reports import Printer
from eventrules.cli.saved_files import load_saved
from eventrules.engine.log import log
from eventrules.language.problems import Problem
from eventrules.language.rules.rule import Rule
from eventrules.offline.saved_preview import Caveat, preview_saved


def run_saved(
    rules: Sequence[Rule],
    files: Sequence[str],
    namespaces: Sequence[str],
    now: datetime | None,
    printer: Printer,
) -> None:
    saved = load_saved(files, rules, namespaces, _log_warning)
    now = now or datetime.now(UTC)
    for rule in rules:
        for found in preview_saved(rule, saved, namespaces, now):
            if isinstance(found, Caveat):
                log(logging.WARNING, found.message, rule=found.rule, detail=found.detail)
            else:
                printer.reported(found, 0.0)


def _log_warning(warning: Problem) -> None:
    log(
        logging.WARNING,
        "flaw in a file",
        at=warning.position,
        detail=warning.cause,
        fix=warning.fix,
    )
