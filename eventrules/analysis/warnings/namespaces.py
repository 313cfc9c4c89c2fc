"""Choices of namespaces that leave none."""

from collections.abc import Iterator

from eventrules.analysis.guesses import Resolved
from eventrules.language.rules.rule import Rule
from eventrules.language.trees import Fault
from eventrules.planning.conditions import is_among


def faults(rule: Rule, _: Resolved) -> Iterator[Fault]:
    watch = rule.watch
    # An exclusion that matches a pattern's own text matches all that the pattern does.
    if all(is_among(each, watch.exclude_namespaces) for each in watch.namespaces or ["*"]):
        cause = "this leaves the rule no namespace, since it wins over the keys that choose them"
        yield Fault(("watch", "excludeNamespaces"), cause, "exclude less, or remove it")
