"""A request as it was sent, and what is kept of it. The port and the previews both go by this."""

from collections.abc import Sequence
from dataclasses import dataclass

from eventrules.analysis.deliveries import keys_named
from eventrules.language.rules.rule import AuthKind, Rule, Webhook
from eventrules.planning.deliveries import BadBody, BodyType, RequestHead, fields_of, parse_body


@dataclass(frozen=True, slots=True)
class SentRequest:
    """A POST, before anything is left out. The names of its headers are in any letter case."""

    headers: Sequence[tuple[str, str]]
    query: Sequence[tuple[str, str]]
    body: bytes

    def header(self, name: str) -> list[str]:
        """Its values. `name` is in lower case."""
        return [value for key, value in self.headers if key.lower() == name]

    @property
    def body_type(self) -> BodyType:
        content_type = next(iter(self.header("content-type")), "")
        return BodyType.of(content_type.partition(";")[0].strip().lower())


class RequestReader:
    """Takes from a request what the rules on its path need."""

    def __init__(self, webhook: Webhook, rules: Sequence[Rule]) -> None:
        self._webhook = webhook
        self._headers = sorted({name for rule in rules for name in keys_named(rule, "headers")})
        self._query = {key for rule in rules for key in keys_named(rule, "query")}

    def read(self, request: SentRequest) -> tuple[RequestHead, bytes]:
        """The head and the body to store. Raises BadBody."""
        body, body_type = request.body, request.body_type
        if any(each.lower() != "identity" for each in request.header("content-encoding")):
            raise BadBody("the body is compressed; send it as it is")
        value = parse_body(body, body_type)
        is_github_form = body_type is BodyType.FORM and self._webhook.auth.kind is AuthKind.GITHUB
        if is_github_form and value and isinstance(payload := value.get("payload"), str):
            body, body_type = payload.encode(), BodyType.JSON
            parse_body(body, body_type)
        sent = {name: request.header(name) for name in self._headers}
        headers = {name: _text(", ".join(values)) for name, values in sent.items() if values}
        query = fields_of([(key, _text(v)) for key, v in request.query if key in self._query])
        return RequestHead(self._webhook.path, body_type, headers, query), body


def _text(value: str) -> str:
    return value.encode(errors="surrogateescape").decode(errors="replace")
