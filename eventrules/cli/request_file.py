"""Reads the request that `--request`, `--header` and `--path` describe.

The file is always the body alone, so no payload can be mistaken for anything else.
"""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from eventrules.analysis.deliveries import keys_named
from eventrules.analysis.requests import SentRequest
from eventrules.cli.options import RequestOptions
from eventrules.cli.saved_files import STANDARD_INPUT, print_warning, standard_input
from eventrules.errors import UsageError
from eventrules.kube.objects import Located
from eventrules.language.problems import InvalidInput, Position, Problem
from eventrules.language.rules.rule import Rule, Webhook
from eventrules.language.rules.webhook_reader import HEADER_NAME
from eventrules.language.source_text import SourceText
from eventrules.language.text import printable
from eventrules.language.yaml.manifests import Warn
from eventrules.language.yaml.reader import read_file
from eventrules.offline.deliveries import previewed_request, webhooks_of
from eventrules.planning.deliveries import MAX_BODY_BYTES, BadBody, BodyType, request_of

_KEYS_OF_A_CASE = {"body", "header", "headers", "path", "query"}
_BODY_ALONE = "the file is the body alone; headers go in --header, and a query in --path"


def load_request(
    options: RequestOptions, rules: Sequence[Rule], now: datetime, warn: Warn = print_warning
) -> Located:
    """Its delivery, for the rules on its path."""
    path, _, query = options.path.partition("?")
    webhook = _webhook(path, rules)
    name = STANDARD_INPUT if options.file == "-" else options.file
    headers = [_header(each) for each in options.headers]
    request = SentRequest(headers, parse_qsl(query, keep_blank_values=True), b"")
    if not request.header("content-type"):
        request = replace(request, headers=[*headers, ("content-type", "application/json")])
    request = replace(request, body=_body(options.file, name, request.body_type))
    try:
        delivery = previewed_request(request, webhook, rules, now)
    except BadBody as error:
        raise InvalidInput([_refusal(request, name, error)]) from None
    if _looks_like_a_case(request_of(delivery.object)["body"]):
        cause = "all of this is request.body, and not only its key `body`"
        warn(Problem(Position(name), cause, _BODY_ALONE, "warning"))
    for warning in _missing_headers(request, [r for r in rules if r.watch.webhook == webhook]):
        warn(warning)
    return delivery


def _webhook(path: str, rules: Sequence[Rule]) -> Webhook:
    webhooks = webhooks_of(rules)
    if not webhooks:
        raise UsageError("--request is for rules with `watch.webhook`, and there is none")
    if not path and len(webhooks) == 1:
        return webhooks.popitem()[1]
    with suppress(KeyError, ValueError):
        return webhooks[urlsplit(path).path]
    cause = "no rule has this --path" if path else "the rules have several paths"
    raise UsageError(f"{cause}: give --path one of {', '.join(webhooks)}")


def _header(text: str) -> tuple[str, str]:
    name, colon, value = text.partition(":")
    if not (colon and HEADER_NAME.fullmatch(name)) or "\n" in value.strip():
        raise UsageError("write each --header as 'NAME: VALUE', like 'X-GitHub-Event: push'")
    return name, value.strip()


def _body(file: str, name: str, body_type: BodyType) -> bytes:
    if file == "-":
        data = standard_input("pipe the request's body in").read(MAX_BODY_BYTES + 1)
    else:
        data = read_file(Path(file), MAX_BODY_BYTES + 1)
    if body_type is not BodyType.TEXT and len(data) <= MAX_BODY_BYTES:
        # An editor's encoding and last newline are no part of JSON, or of a form.
        data = SourceText(data, name).text.rstrip().encode()
    if not data and file != os.devnull:
        fix = f"for a request with no body, give {os.devnull}"
        raise InvalidInput([Problem(Position(name), "there is nothing in it", fix)])
    return data


def _refusal(request: SentRequest, name: str, error: BadBody) -> Problem:
    if request.body_type is BodyType.JSON and len(request.body) <= MAX_BODY_BYTES:
        try:
            json.loads(request.body)
        except json.JSONDecodeError as fault:  # Only this parser gives the line.
            cause = f"this is not JSON: {fault.msg.removesuffix(' at').lower()}"
            fix = "give the body alone, as it was sent; if it is no JSON, add its Content-Type"
            return Problem(Position(name, fault.lineno, fault.colno), cause, f"{fix} with --header")
        except (ValueError, RecursionError):
            pass
    return Problem(Position(name), f"a run would refuse this request: {error}")


def _looks_like_a_case(body: object) -> bool:
    return isinstance(body, dict) and "body" in body and {"body"} < body.keys() <= _KEYS_OF_A_CASE


def _missing_headers(request: SentRequest, rules: Sequence[Rule]) -> Iterator[Problem]:
    """A copied payload lacks them, and the rule would then seem not to want it."""
    for rule in rules:
        for name in sorted(keys_named(rule, "headers")):
            if not request.header(name):
                cause = printable(f"{rule.name} reads the header {name}, and the request has none")
                fix = printable(f"if the sender sets it, add --header '{name}: VALUE'")
                yield Problem(rule.position("watch", "webhook"), cause, fix, "warning")
