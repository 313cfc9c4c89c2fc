"""Reads `watch.webhook`, and refuses the keys that need an object in a rule that has none."""

import re

from eventrules.language.rules.rule import Auth, AuthKind, Watch, Webhook
from eventrules.language.rules.variables import KEY
from eventrules.language.schema.nodes import Node, is_whole

HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
WEBHOOK_PATH = re.compile(r"/|(/(?!\.\.?(/|$))[\w.~-]+)+/?", re.ASCII)
_MAX_PATH = 200

_IN_CONTEXT = "remove it; to act on objects, `get` or `list` them in `context`"
_BY_CLOCK = "test `time_now_utc()` in `filter.when`"
_ONCE = "remove it; the rule fires once for each request or tick"
_NEEDING_AN_OBJECT = {
    ("watch", "events"): "remove it; for objects, write a second rule",
    ("watch", "excludeNamespaces"): _IN_CONTEXT,
    ("watch", "namespaceSelector"): _IN_CONTEXT,
    ("watch", "namespaces"): _IN_CONTEXT,
    ("watch", "resync"): _ONCE,
    ("filter", "createdAfter"): _IN_CONTEXT,
    ("filter", "during"): _BY_CLOCK,
    ("filter", "fields"): _IN_CONTEXT,
    ("filter", "labels"): _IN_CONTEXT,
    ("filter", "olderThan"): _IN_CONTEXT,
    ("filter", "outside"): _BY_CLOCK,
    ("filter", "prefix"): _IN_CONTEXT,
    ("filter", "terminating"): _IN_CONTEXT,
    ("debounce",): "remove it; to hold back a flood, use `limit`",
    ("oncePer",): _ONCE,
    ("skipFirst",): _ONCE,
}


def read_webhook(node: Node) -> Webhook:
    path = node["path"].get("/")
    if len(path) > _MAX_PATH or not WEBHOOK_PATH.fullmatch(path):
        node["path"].fail(
            "watch.webhook.path is no plain path",
            f"start with /, and use up to {_MAX_PATH} letters, digits and any of -._~/",
        )
    return Webhook(path, _read_auth(node["auth"]))


def check_objectless(rule: Node, watch: Watch) -> None:
    what = "a webhook" if watch.webhook else "a schedule with no `resource`"
    for (first, *rest), fix in _NEEDING_AN_OBJECT.items():
        node = rule[first][rest[0]] if rest else rule[first]
        if node.usable:
            fix += "" if watch.webhook else "; or add `watch.resource`"
            node.fail(f"`{node.path[-1]}` needs an object, and {what} has none", fix)
    for key in ("resource", "schedule") if watch.webhook else ():
        if rule["watch"][key].usable:
            fix = _IN_CONTEXT if key == "resource" else "for both, write two rules"
            rule["watch"][key].fail(f"`webhook` stands in place of `{key}`", fix)
    if rule["label"].value is False:
        cause = f"{what} needs the label, which records that a delivery was handled"
        rule["label"].fail(cause, "remove `label: false`")
    for name in rule["context"].keys():  # noqa: SIM118
        if (follows := rule["context"][name]["watch"]).value is True:
            cause = f"{what} decides once, so it must not read from a watch, which may lag"
            follows.fail(cause, "remove `watch`")
    for trigger in rule["triggers"].entries():
        if trigger["owned"].value is True:
            trigger["owned"].fail(f"{what} has no object to be the owner", "remove `owned`")


def _read_auth(node: Node) -> Auth:
    kinds = [AuthKind(key) for key in node.keys() if key != "header"]  # noqa: SIM118
    if not (isinstance(node.value, dict) and is_whole(node.value)):
        return Auth(AuthKind.NONE)
    if len(kinds) != 1:
        fix = f"write it like {{token: {{{KEY}: TOKEN}}}}"
        node.fail("`auth` needs exactly one of `token`, `github` and `standard`", fix)
        return Auth(AuthKind.NONE)
    kind, header = kinds[0], node["header"].get("")
    if header and kind is not AuthKind.TOKEN:
        node["header"].fail(f"`{kind}` has headers of its own", "remove `header`")
    elif header and not HEADER_NAME.fullmatch(header):
        node["header"].fail("this is no header name", "use letters, digits and dashes")
    return Auth(kind, node[kind][KEY].value, header.lower())
