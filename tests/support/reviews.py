"""Short rules for tests of `check` and `rbac`."""

import json

from eventrules.analysis.guesses import resolve_offline
from eventrules.analysis.resources import unknown_resources
from eventrules.analysis.warnings import warnings_for
from eventrules.language.rules.loader import parse_rules
from eventrules.planning.triggers import SYNTAX

LOG = {"log": "seen"}
MARK = {"patch": {"metadata": {"annotations": {"seen": "yes"}}}}


def rule_text(*triggers, on="pods", within=None, events="ADD", name="r", watch=None, **keys):
    watch = {"resource": on, **({"namespaces": within} if within else {}), **(watch or {})}
    if "schedule" not in watch:
        watch["events"] = events
    return json.dumps({"name": name, "watch": watch, "triggers": triggers or [LOG], **keys})


def rule(*triggers, **keys):
    return parse_rules(rule_text(*triggers, **keys), "r.yaml", SYNTAX)[0]


def warnings(checked):
    resolved = resolve_offline([checked])
    found = [*unknown_resources(checked, resolved, on_cluster=False)]
    return [f"{each.cause}; {each.fix}" for each in found + warnings_for(checked, resolved)]


def manifest(kind="ConfigMap", api_version="v1", body=None, **metadata):
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **(body or {})}
