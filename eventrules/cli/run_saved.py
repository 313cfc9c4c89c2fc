"""`eventrules run --from`: a dry run on saved manifests."""

import logging
from collections.abc import Sequence
from datetime import datetime

from eventrules.analysis.warnings import warnings_for
from eventrules.cli.output.reports import Printer
from eventrules.cli.saved_files import load_saved
from eventrules.kube.objects import Located
from eventrules.language.rules.rule import Rule
from eventrules.log import log
from eventrules.offline.saved_preview import Caveat, preview_saved
from eventrules.service.rule_files import log_warnings


def run_saved(
    rules: Sequence[Rule],
    files: Sequence[str],
    namespaces: Sequence[str],
    now: datetime,
    printer: Printer,
    request: Located | None,
) -> None:
    saved = load_saved(files, rules, namespaces, lambda each: log_warnings([each]))
    for rule in rules:
        log_warnings(warnings_for(rule, saved.catalog.of_rules))
        for found in preview_saved(rule, saved, namespaces, now, request):
            if isinstance(found, Caveat):
                log(logging.WARNING, found.message, rule=found.rule, detail=found.detail)
            else:
                printer.reported(found, 0.0)
