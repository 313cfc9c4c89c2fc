"""Which objects a policy matches: label selectors where they will do, and CEL for the rest."""

from collections.abc import Collection, Iterator

from eventrules.analysis.admission.cel import Access, literal
from eventrules.analysis.admission.expressions import field_of
from eventrules.kube.objects import NAME_LABEL, Object, Resource, is_namespace
from eventrules.language.errors import LanguageError
from eventrules.language.rules.rule import Rule
from eventrules.language.selectors import FieldRequirement, LabelSelector, Operator, Requirement
from eventrules.planning.admit.requirements import SYSTEM_NAMESPACE, spares_system_namespace

_OPERATORS = {
    Operator.IN: "In",
    Operator.NOT_IN: "NotIn",
    Operator.EXISTS: "Exists",
    Operator.ABSENT: "DoesNotExist",
}
_NAME = 'object.metadata.?name.orValue(object.metadata.?generateName.orValue(""))'


def label_selector(needs: Collection[Requirement]) -> Object:
    """Without the comparisons, which a selector in a manifest cannot express."""
    expressions = [
        {"key": each.key, "operator": _OPERATORS[each.operator]}
        | ({"values": list(each.values)} if each.values else {})
        for each in needs
        if each.operator in _OPERATORS
    ]
    return {"matchExpressions": expressions} if expressions else {}


def comparisons(selector: LabelSelector | None) -> list[Requirement]:
    needs = selector.requirements if selector else ()
    return [each for each in needs if each.operator not in _OPERATORS]


def namespace_needs(rule: Rule, only: Collection[str]) -> list[Requirement]:
    """The server tries them on a Namespace too, and not on what else is in no namespace."""
    watch = rule.watch
    needs = list(watch.namespace_selector.requirements if watch.namespace_selector else ())
    if chosen := only or (() if watch.has_patterns else watch.namespaces):
        needs.append(Requirement(NAME_LABEL, Operator.IN, tuple(chosen)))
    if only and watch.namespaces and not watch.has_patterns:
        needs.append(Requirement(NAME_LABEL, Operator.IN, watch.namespaces))
    could_be_system = not chosen or SYSTEM_NAMESPACE in chosen
    spared = [SYSTEM_NAMESPACE] if could_be_system and spares_system_namespace(rule) else []
    if excluded := [*spared, *(each for each in watch.exclude_namespaces if "*" not in each)]:
        needs.append(Requirement(NAME_LABEL, Operator.NOT_IN, tuple(excluded)))
    return needs


def on_namespace(rule: Rule, resource: Resource) -> Iterator[str]:
    watch, namespace = rule.watch, _NAME if is_namespace(resource) else "request.namespace"
    if watch.has_patterns:
        yield f"{namespace}.matches({_pattern(watch.namespaces)})"
    if patterns := [each for each in watch.exclude_namespaces if "*" in each]:
        yield f"!{namespace}.matches({_pattern(patterns)})"


def on_prefixes(prefixes: Collection[str]) -> str:
    return "\n|| ".join(f"{_NAME}.startsWith({literal(each)})" for each in prefixes)


def on_label(need: Requirement, root: Access) -> str:
    label = root.field("metadata").field("labels").field(need.key)
    is_number = f'{label.or_else("")}.matches("^[0-9]+$")'
    return f"{is_number} && int({label.strict}) {need.operator.value} {int(need.values[0])}"


def on_field(need: FieldRequirement, root: Access, kind: str) -> str:
    paths, default = need.sources(kind)
    text = ""
    for path in reversed(paths):
        access = root
        for key in path.split("."):
            access = field_of(access, key)
        if access.type in ("array", "object"):
            raise LanguageError(f"{path} is no single value", "test it in `filter.when`")
        text = f"{access.optional}.orValue({text})" if text else access.or_else(default)
    text = text if access.type == "string" else f"string({text})"
    return f"{text} {'==' if need.equal else '!='} {literal(need.value)}"


def _pattern(patterns: Collection[str]) -> str:
    """A namespace's name has nothing else that needs escaping."""
    return literal("^(" + "|".join(each.replace("*", ".*") for each in patterns) + ")$")
