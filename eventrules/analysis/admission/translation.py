"""One ADMIT rule, for one resource, as conditions and mutations."""

from collections.abc import Iterator
from contextlib import contextmanager

from eventrules.analysis.admission import matches
from eventrules.analysis.admission.cel import Access
from eventrules.analysis.admission.expressions import translate
from eventrules.analysis.admission.mutations import mutations, unless
from eventrules.analysis.uses import tree_of
from eventrules.language.errors import LanguageError
from eventrules.language.expressions.expression import Expression
from eventrules.language.expressions.templates import Template
from eventrules.language.rules.rule import Rule
from eventrules.language.trees import Fault, KeyPath
from eventrules.planning.creation import complete_patch, split_gates
from eventrules.planning.merge.shapes import shape_of
from eventrules.planning.merge.trees import as_list
from eventrules.planning.objects import Object
from eventrules.planning.resources import Resource
from eventrules.planning.safeguards import PATCH_FITS, requirements


class Translation:
    """Incomplete, and not to be used, if it has a fault."""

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
            with self._noting_fault("triggers"):
                self._add(PATCH_FITS, *map(self._test, requirements(rule, resource)))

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

    def _add(self, key: str, *conditions: str) -> None:
        if conditions:
            self.conditions.setdefault(key, []).extend(conditions)

    def _test(self, expression: Expression) -> str:
        return translate(tree_of(expression), self._root)

    @contextmanager
    def _noting_fault(self, *path: str | int) -> Iterator[None]:
        try:
            yield
        except LanguageError as error:
            self.faults.append(Fault((*path, *error.path), error.cause, error.fix))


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
