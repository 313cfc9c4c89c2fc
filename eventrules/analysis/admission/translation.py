"""One ADMIT rule, for one resource, as conditions and mutations."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from eventrules.analysis.admission import matches
from eventrules.analysis.admission.cel import Access, literal, located
from eventrules.analysis.admission.expressions import Translator
from eventrules.analysis.admission.mutations import mutations, unless
from eventrules.analysis.admission.one_mutation import one_mutation
from eventrules.analysis.admission.operations import Operation, TriggerOperations
from eventrules.analysis.admission.variables import Variables
from eventrules.kube.creation import complete_patch, split_gates
from eventrules.kube.field_types import shape_of
from eventrules.kube.objects import Object, Resource
from eventrules.kube.validation.resources import CONTAINER_LISTS, Total
from eventrules.language.errors import LanguageError
from eventrules.language.expressions.computed import inlined
from eventrules.language.rules.rule import Rule
from eventrules.language.trees import Fault
from eventrules.planning.admit.patches import AdmitPatch, patches_of
from eventrules.planning.admit.requirements import PATCH_FITS, literal_sizing, requirements
from eventrules.planning.admit.values import formatted_values

# `kubectl apply` keeps a copy in an annotation, of at most 262,144 bytes. The rest is left for -n.
LARGEST_POLICY = 250_000
LONGEST_EXPRESSION = 100_000  # The API server compiles none with more characters.
MOST_TERMS = 200  # Nor one that is nested 250 deep, as a sum of that many terms is.
_HAS_NODE = "has(object.spec.nodeName)"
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
    terms = sum(line.lstrip().startswith("+ ") for line in expression.splitlines())
    _require_few(terms + 1, "split it into several `patch` triggers")


def _require_few(terms: int, fix: str) -> None:
    if terms > MOST_TERMS:
        raise LanguageError(f"a patch would take more than {MOST_TERMS} steps at once", fix)


class Translation:
    """Incomplete, and not to be used, if it has a fault. Raises LanguageError if too large."""

    def __init__(self, rule: Rule, resource: Resource) -> None:
        self.conditions: dict[str, list[str]] = {}  # By the key that they come from.
        self.mutations: list[str] = []
        self.faults: list[Fault] = []
        self._resource = resource
        self._root = Access(shape_of(resource), "object")
        self._variables = Variables(self._root)
        self.variables = self._variables.expressions
        self._add_filter(rule)
        patches = patches_of(rule, resource)
        if not all(each.is_literal for each in patches):
            self._add_computed(patches)
            return
        for each in patches:
            with self._noting_fault("triggers", each.index, "patch"):
                always, gates = self._split(each)
                self.mutations += mutations(always, self._root)
                self.mutations += [unless(_HAS_NODE, m) for m in mutations(gates, self._root)]
        if not self.faults:
            self._add_requirements(patches)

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
                self._add(
                    "when", Translator(root).test(inlined(expression.tree, rule.context)).text
                )

    def _split(self, patch: AdmitPatch) -> tuple[Object, Object]:
        return split_gates(self._resource, complete_patch(self._resource, patch.body))

    def _add_requirements(self, patches: list[AdmitPatch]) -> None:
        # A large patch has thousands, which are slow to compile. So stop at the limit.
        size = sum(map(len, self.mutations))
        for each in requirements(patches, self._resource):
            require_room(size)
            condition = Translator(self._root).test(each.expression.tree).text
            self._add(PATCH_FITS, condition)
            size += len(condition)
        self._add(PATCH_FITS, *map(_total, literal_sizing(patches, self._resource).totals()))

    def _add_computed(self, patches: list[AdmitPatch]) -> None:
        """The requirements are in the mutation, since a condition cannot read variables."""
        operations: list[Operation] = []
        for patch in patches:
            with self._noting_fault(), located("triggers", patch.index, "patch"):
                loop = self._variables.add_trigger(patch, formatted_values(patch, self._root.shape))
                found, (always, gates) = (
                    TriggerOperations(loop, self._variables),
                    self._split(patch),
                )
                own = [*found.of(always, self._root), *found.of(gates, self._root, f"!{_HAS_NODE}")]
                if not own:
                    raise LanguageError("this patch changes nothing", "remove its trigger")
                operations += own
        _require_few(len(operations), "split the rule into several")
        if self.faults:
            return
        with self._noting_fault(), located("triggers", 0):
            mutation = one_mutation(operations)
            if tests := list(map(self._variables.add_test, requirements(patches, self._resource))):
                fits = self._variables.add(PATCH_FITS, "\n&& ".join(tests))
                mutation = unless(f"!{fits}", mutation)
            self.mutations.append(mutation)

    def _add(self, key: str, *conditions: str) -> None:
        if conditions:
            self.conditions.setdefault(key, []).extend(conditions)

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
