"""Evaluating expressions and templates over plain values."""

from datetime import UTC, datetime

from eventrules.language.expressions.expression import compile_expression
from eventrules.language.expressions.templates import compile_template


class FixedScope:
    now = datetime(2025, 1, 31, 9, 10, tzinfo=UTC)

    def __init__(self, **values):
        self.values = values
        self.fetched = []

    def get(self, name):
        self.fetched.append(name)
        return self.values[name]


def evaluate(source, **values):
    return compile_expression(source, values).evaluate(FixedScope(**values))


def render(tree, values, **options):
    scope = FixedScope(**values)
    return compile_template(tree, values).render(lambda found: found.evaluate(scope), **options)
