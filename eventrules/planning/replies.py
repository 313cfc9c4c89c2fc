"""The reply to an `http` trigger with `as`, which later triggers read. It is never stored."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from eventrules.kube.objects import Ref
from eventrules.language.expressions.expression import Expression
from eventrules.planning.actions import PlanError
from eventrules.planning.deliveries import BadBody, BodyType, parse_body

MAX_REPLY_BYTES = 64 * 1024


@dataclass(frozen=True, slots=True, eq=False)
class HttpReply:
    """What a call that succeeded was answered."""

    status: int
    body: Any = None
    fault: str = ""  # Why the body cannot be used. It quotes none of it.
    is_secret: bool = False  # The request held Secret data, which the body may repeat.

    @classmethod
    def parse(cls, status: int, media_type: str, body: bytes) -> "HttpReply":
        if len(body) > MAX_REPLY_BYTES:
            return cls(status, fault=f"the body is over {MAX_REPLY_BYTES // 1024} KiB")
        is_json = BodyType.of(media_type) is BodyType.JSON
        try:
            return cls(status, parse_body(body, BodyType.JSON if is_json else BodyType.TEXT))
        except BadBody as error:
            return cls(status, fault=str(error))

    @property
    def value(self) -> dict[str, Any]:
        """What expressions see."""
        return {"status": self.status, "body": self.body}

    @property
    def decoy(self) -> dict[str, Any]:
        """`value`, had the request held other Secret data."""
        return self.value | {"body": None} if self.is_secret else self.value


Replies = Mapping[str, HttpReply | None]  # By name. None: the call was skipped.


class UnknownReply(PlanError):
    """An expression reads the reply to a call that has not been made, as in a preview."""

    def __init__(self, name: str) -> None:
        super().__init__(f"it depends on the reply `{name}`, and a preview makes no call")
        self.name = name
        self.target: Ref | None = None  # Of the step, if that is known without the reply.


def require_usable(replies: Replies, expression: Expression) -> None:
    """A body that cannot be used must not pass for an empty one, on which a rule might delete."""
    for name in sorted(expression.names & replies.keys()):
        reply, paths = replies[name], expression.keys_read(name)
        if reply and reply.fault and any(keys[:1] != ("status",) for keys in paths):
            raise PlanError(f"cannot read the reply `{name}`: {reply.fault}")
