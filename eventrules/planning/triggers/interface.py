"""What a kind of trigger is given, and what it provides."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from eventrules.kube.objects import Located
from eventrules.language.expressions.expression import Expression
from eventrules.language.rules.rule import Trigger
from eventrules.language.rules.trigger_syntax import TriggerSyntax
from eventrules.language.text import digest
from eventrules.planning.actions import Action
from eventrules.planning.scope import Scope


@dataclass(frozen=True, slots=True)
class Call:
    """One use of a trigger, for one item."""

    trigger: Trigger
    index: int  # The trigger's.
    scope: Scope
    # Fills in templates. For text that people will read, use `scope.show`.
    evaluate: Callable[[Expression], Any]
    target: Located
    watched: Located  # With this firing's earlier writes.
    identity: list[Any]  # Of this rule, object, occasion, trigger and item.
    previewing: bool
    deleted: Collection[str]  # Uids: what this firing removed, or the object of a DELETE.

    @property
    def key(self) -> str:
        """Hex digits that are the same across retries and restarts."""
        return digest(self.identity)[:32]


class Reach(Enum):
    """What a trigger acts on."""

    TARGET = auto()
    MANIFEST = auto()  # The object that its body describes.
    EVENTS = auto()
    ENDPOINT = auto()
    LOG = auto()


@dataclass(frozen=True, slots=True)
class TriggerKind:
    syntax: TriggerSyntax
    plan: Callable[[Call], Action]
    reach: Reach
    # The permission that it needs on what it reaches.
    verbs: tuple[str, ...] = ()
    subresource: str = ""
    removes: bool = False

    @property
    def outbound(self) -> bool:
        """It leaves the cluster alone, so it goes out even when the object is gone."""
        return self.reach in (Reach.ENDPOINT, Reach.LOG)
