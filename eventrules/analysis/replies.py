"""The errors of a rule that reads what no reply has."""

from eventrules.analysis.uses import expressions_in
from eventrules.language.rules.rule import Rule
from eventrules.language.source_text import show_key
from eventrules.language.trees import Fault


def errors(rule: Rule) -> list[Fault]:
    if not (names := rule.reply_names):
        return []
    return [
        Fault(path, f"a reply has no `{show_key(key)}`", _fix(name, key))
        for path, expression in expressions_in(rule)
        for name in sorted(expression.names & names)
        for key, *_ in filter(None, expression.keys_read(name))
        if key not in ("status", "body")
    ]


def _fix(name: str, key: str) -> str:
    if key == "headers":
        return "it has only `status` and `body`"
    return f"it has `status` and `body`, so a field of its JSON is under `{name}.body`"
