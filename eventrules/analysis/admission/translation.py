"""One ADMIT rule, for one resource, as conditions and mutations."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from eventrules.analysis.admission import matches
from eventrules.analysis.admission.cel import Access, literal
from eventrules.analysis.admission.expressions import translate
from eventrules.analysis.admission.mutations import mutations, unless
from eventrules.kube.creation import complete_patch, split_gates
from eventrules.kube.field_types import shape_of
from eventrules.kube.json import as_list
from eventrules.kube.objects import Object, Resource
from eventrules.kube.validation.resources import CONTAINER_LISTS, Sizing, Total
from eventrules.language.errors import LanguageError
from eventrules.language.expressions.expression import Expression, compile_expression
from eventrules.language.expressions.templates import Template
from eventrules.language.rules.rule import Rule
from eventrules.language.trees import Fault, KeyPath
from eventrules.planning.admit.requirements import PATCH_FITS, plain_requirements, pod_specs

# `kubectl apply` keeps a copy in an annotation, of at most 262,144 bytes. The rest is left for -n.
LARGEST_POLICY = 250_000
LONGEST_EXPRESSION = 100_000  # The API server compiles none with more characters.
MOST_TERMS = 200  # Nor one that is nested 250 deep, as a sum of that many terms is.
_SMALLER = "split the rule into several, or move large values to a ConfigMap"


def size_of(value: Any) -> int:
    """In bytes of JSON as kubectl writes it, with six for each of <, > and &."""
    text = json.dumps(value, separators=(",", ":"), ensure_ascii=False)
    escaped = sum(map(text.count, "<>&"))
    return len(text.encode(errors="replace")) + 5 * escaped


def require_room(size: int) -> None:
    if size > LARGEST_POLICY:
        cause = f"the policy would be larger than {LARGEST_POLICY:,} bytes"
        raise LanguageError(cause, _SMALLER)


def require_compilable(expression: str) -> None:
    if len(expression) > LONGEST_EXPRESSION:
        cause = f"the policy would have an expression of over {LONGEST_EXPRESSION:,} characters"
        raise LanguageError(cause, _SMALLER)
    if sum(line.lstrip().startswith("+ ") for line in expression.splitlines()) >= MOST_TERMS:
        cause = f"a patch would take more than {MOST_TERMS} steps at once"
        raise LanguageError(cause, "split it into several `patch` triggers")


class Translation:
    """Incomplete, and not to be used, if it has a fault. Raises LanguageError if too large."""

    def __init__(self, rule: Rule, resource: Resource) -> None:
        self.conditions: dict[str, list[str]] = {}  # By the key that they come from.
        self.mutations: list[str] = []
        self.faults: list[Fault] = []
        self._resource = resource
        self._root = Access(shape_of(resource), "object")
        self._add_filter(rule)
        for index, trigger in enumerate(rule.triggers):
            with self._noting_fault("triggers", index, "patch"):
                self._add_patch(_literal_patch(trigger.body))
        if not self.faults:
            self._add_requirements(rule)

    def _add_filter(self, rule: Rule) -> None:
        root, wanted = self._root, rule.filter
        self._add("namespaces", *matches.on_namespace(rule, self._resource))
        if wanted.prefixes:
            self._add("prefix", matches.on_prefixes(wanted.prefixes))
        self._add(
            "labels", *(matches.on_label(n, root) for n in matches.comparisons(wanted.labels))
        )
        for need in wanted.fields.requirements if wanted.fields else ():
            with self._noting_fault("filter", "fields"):
                self._add("fields", matches.on_field(need, root, self._resource.kind))
        for index, expression in enumerate(wanted.when):
            with self._noting_fault("filter", "when", index):
                self._add("when", self._test(expression))

    def _add_patch(self, patch: Object) -> None:
        always, gates = split_gates(self._resource, complete_patch(self._resource, patch))
        self.mutations += mutations(always, self._root)
        has_node = "has(object.spec.nodeName)"
        self.mutations += [unless(has_node, each) for each in mutations(gates, self._root)]

    def _add_requirements(self, rule: Rule) -> None:
        # A large patch has thousands, which are slow to compile. So stop at the limit.
        size = sum(map(len, self.mutations))
        for text in plain_requirements(rule, self._resource):
            require_room(size)
            condition = self._test(compile_expression(text, ["object"]))
            self._add(PATCH_FITS, condition)
            size += len(condition)
        self._add(PATCH_FITS, *map(_total, Sizing(pod_specs(rule, self._resource)).totals()))

    def _add(self, key: str, *conditions: str) -> None:
        if conditions:
            self.conditions.setdefault(key, []).extend(conditions)

    def _test(self, expression: Expression) -> str:
        return translate(expression.tree, self._root)

    @contextmanager
    def _noting_fault(self, *path: str | int) -> Iterator[None]:
        try:
            yield
        except LanguageError as error:
            self.faults.append(Fault((*path, *error.path), error.cause, error.fix))


def _total(total: Total) -> str:
    lists = " + ".join(f"{total.path}.?{field}.orValue([])" for field in CONTAINER_LISTS)
    counted = f"!(e.name in {literal(list(total.without))}), " if total.without else ""
    request, limit = (
        f"e.?resources.?{kind}[?{literal(total.resource)}]" for kind in ("requests", "limits")
    )
    amount = f'quantity(string({request}.orValue({limit}.orValue("0")))).asApproximateFloat()'
    return f"({lists}).map(e, {counted}{amount}).sum() <= {total.most!r}"


def _literal_patch(body: Template) -> Object:
    def refuse(expression: Expression) -> None:
        cause = f"ADMIT cannot translate the placeholder {{{{ {expression} }}}}"
        fix = (
            "write the value out, with a rule for each value; or add only a scheduling gate here,"
            " and set a pod's node selector with ADD"
        )
        raise LanguageError(cause, fix, _place_of(expression, body))

    patch: Object = body.render(refuse, patch=True)
    return patch


def _place_of(expression: Expression, template: Template) -> KeyPath:
    source = template.source
    for step in source if isinstance(source, dict) else range(len(as_list(source))):
        if (part := template.part(step)) and expression in part.expressions:
            return step, *_place_of(expression, part)
    return ()
