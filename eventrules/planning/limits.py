"""The share of a rule's `limit` that a firing draws on."""

from eventrules.language.errors import EvaluationError
from eventrules.language.text import digest
from eventrules.language.values import UnusableValue, check_size
from eventrules.planning.errors import PlanError
from eventrules.planning.scope import Scope


def limit_share(scope: Scope) -> str:
    """The digest of the value of `limit.by`, or empty without that key. Raises Missing."""
    limit = scope.rule.limit
    if limit is None or limit.by is None:
        return ""
    try:
        value = scope.evaluate(limit.by)
        check_size(value)
    except (EvaluationError, UnusableValue) as error:
        raise PlanError(f"limit.by: {error}") from None
    return digest(value)
