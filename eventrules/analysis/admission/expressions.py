"""A `when` expression as CEL that holds just where it does, and fails where it does."""

from dataclasses import dataclass, replace
from typing import Any

from eventrules.analysis.admission.cel import Access, literal
from eventrules.kube.creation import LATER_METADATA
from eventrules.kube.field_types import Shape
from eventrules.kube.merge.defaulting import default_of
from eventrules.language.errors import LanguageError
from eventrules.language.expressions.operands import holds_names, may_spell_one_quantity
from eventrules.language.expressions.tree import SyntaxNode
from eventrules.language.quantities import parse_quantity
from eventrules.language.values import truthy, type_name

_LONGEST = 20_000
_SIGNS = {"eq": "==", "ne": "!=", "lt": "<", "lte": "<=", "gt": ">", "gte": ">="}
_METHODS = {"starts_with": "startsWith", "ends_with": "endsWith", "contains": "contains"}
_EMPTY: dict[str | None, Any] = {"string": "", "array": [], "object": {}}
_FALSE_VALUES = literal([None, False, "", [], {}])
# The server reads more as a quantity than `quantity` does, and toils over a large exponent.
_QUANTITY = r"^[+-]?([0-9]{1,40}(\.[0-9]{0,40})?|\.[0-9]{1,40})([A-Za-z]{0,2}|[eE][+-]?[0-9]{1,2})$"
_TEXT = Shape("string")
_NAMES = {
    "filter": "a filter as a value",
    "flatten": "`[]`",
    "index": "an index from the end",
    "list": "a list that is no literal",
    "map": "a map that is no literal",
    "project": "`[*]`",
    "slice": "a slice",
    "values": "`*`",
}
_FIX = (
    "use paths from `object`, literals, comparisons, !, &&, ||, contains, starts_with, ends_with,"
    " regex_match, lookup of a literal key, quantity in a comparison, and LIST[?TEST] as a test"
    " for any such entry; or act afterwards, with ADD"
)


@dataclass(frozen=True, slots=True)
class Code:
    text: str
    type: str | None = "boolean"  # None: it is not known. Any but a test may also be null.
    can_fail: bool = False
    is_term: bool = True  # It needs no brackets inside another expression.
    access: Access | None = None

    def __post_init__(self) -> None:
        if len(self.text) > _LONGEST:
            raise LanguageError("this is too long for ADMIT", "split it into several conditions")

    def __str__(self) -> str:
        return self.text if self.is_term else f"({self.text})"

    @property
    def required(self) -> str:
        """For a function that fails on null."""
        return self.access.strict if self.access else str(self)

    @property
    def dynamic(self) -> str:
        """The compiler then lets it meet a value of any type."""
        return self.text if self.access else f"dyn({self.text})"


def translate(tree: SyntaxNode, root: Access) -> str:
    return _Translator(root, root, 0).test(tree).text


def field_of(access: Access, key: str) -> Access:
    is_later = (access.strict, key) == ("object", "status") or (
        access.strict == "object.metadata" and key in LATER_METADATA
    )
    if is_later:
        cause = f"an object that is being created has no {key} yet"
        raise LanguageError(cause, "remove this, or act afterwards, with ADD")
    if access.type not in (None, "object"):
        cause = f"`{key}` is looked for in a value of the type {access.type}, which has no fields"
        raise LanguageError(cause, "correct the path; to test a list's entries, write LIST[?TEST]")
    return access.field(key)


def _refusal(what: str) -> LanguageError:
    return LanguageError(f"ADMIT cannot translate {what}", _FIX)


@dataclass(frozen=True, slots=True)
class _Translator:
    root: Access
    current: Access
    depth: int

    def test(self, node: SyntaxNode) -> Code:
        """Whether the node's value is true, as JMESPath sees that."""
        match node.kind:
            case "literal":
                return Code(literal(truthy(node.value)))
            case "not":
                operand = self.test(node.children[0])
                self._refuse_test_for_absence(node.children[0].steps)
                return Code(f"!{operand}", can_fail=operand.can_fail)
            case "and" | "or":
                return _joined(node.kind, *map(self.test, node.children))
            case "compare":
                return self._comparison(node)
            case "call" if node.value == "if":
                return self.test(_branch_taken(node))
            case "call" if node.value != "lookup":
                return self._call(node)
            case "chain" if node.children and node.children[-1].kind == "filter":
                return self._any_entry(node)
        return _truth(self._path(node.steps))

    def value(self, node: SyntaxNode) -> Code:
        match node.kind:
            case "literal":
                return Code(literal(node.value), type_name(node.value))
            case "list" if node.value == "root" and all(c.kind == "literal" for c in node.children):
                return Code(literal([child.value for child in node.children]), "array")
            case "and" | "or":
                return self._choice(node)
            case "compare" if node.value not in ("eq", "ne"):
                raise _refusal(f"the result of `{_SIGNS[node.value]}` as a value")
            case "call" if node.value == "if":
                return self.value(_branch_taken(node))
            case "not" | "compare" | "call" if node.value != "lookup":
                return self.test(node)
        access = self._path(node.steps)
        return Code(access.or_else(None), access.type, access=access)

    def _path(self, steps: tuple[SyntaxNode, ...]) -> Access:
        access = self.current
        for step in steps:
            if step.kind == "name" and step.value == "object":
                access = self.root
            elif step.kind == "field":
                access = field_of(access, step.value)
            elif step.kind == "index" and step.value >= 0:
                access = _as_list(access).index(step.value)
            elif (step.kind, step.value) == ("call", "lookup") and step is steps[0]:
                access = self._lookup(*step.children)
            elif step.kind != "current":
                name = f"`{step.value}`" if step.kind == "name" else "a path from a computed value"
                raise _refusal(_NAMES.get(step.kind, name))
        return access

    def _lookup(self, source: SyntaxNode, key: SyntaxNode) -> Access:
        if key.kind != "literal" or not isinstance(key.value, str):
            raise _refusal("`lookup` with a key that is no literal text")
        holder = self._path(source.steps)
        if holder.type != "object":  # On text, `lookup` fails where a path gives null.
            raise _refusal("`lookup` in anything but a built-in map, such as labels")
        return field_of(holder, key.value)

    def _refuse_test_for_absence(self, steps: tuple[SyntaxNode, ...]) -> None:
        """Of a field that the server has filled in by then."""
        if steps and steps[-1].kind == "field" and all(each.kind != "filter" for each in steps):
            key = steps[-1].value
            default = default_of(self._path(steps[:-1]).shape, key, {})
            if default and isinstance(default, str):
                cause = f"{key} is never missing, since the server fills in its default first"
                raise LanguageError(cause, f"test for the default, with {key} == '{default}'")

    def _choice(self, node: SyntaxNode) -> Code:
        """`a || b` or `a && b`, which give one of their operands."""
        first, second = node.children
        left, right = self.value(first), self.value(second)
        kind = left.type if left.type == right.type else None
        is_default = node.kind == "or" and second.kind == "literal" and not truthy(second.value)
        if is_default and left.access and left.access.is_regular and kind in _EMPTY:
            return Code(left.access.or_else(second.value), kind)
        yes, no = (left, right) if node.kind == "or" else (right, left)
        text = f"{self.test(first)} ? {yes.dynamic} : {no.dynamic}"
        return Code(text, kind, left.can_fail or right.can_fail, is_term=False)

    def _comparison(self, node: SyntaxNode) -> Code:
        if any(map(_is_quantity, node.children)):
            return self._quantity_comparison(node)
        left, right = map(self.value, node.children)
        sign, can_fail = _SIGNS[node.value], left.can_fail or right.can_fail
        if node.value in ("eq", "ne"):
            if may_spell_one_quantity(node):
                raise _refusal(f"`{sign}` between a quantity and anything but a literal")
            first = str(left) if right.access else left.dynamic
            return Code(f"{first} {sign} {right}", can_fail=can_fail, is_term=False)
        types = {left.type, right.type} - {None}
        if types not in ({"number"}, {"string"}):  # CEL would order booleans too.
            raise _refusal(f"`{sign}` unless one side is a number or text, and the other may be")
        is_plain = any(side.kind == "literal" or holds_names(side) for side in node.children)
        if types == {"string"} and not is_plain:  # The preview fails if both are amounts.
            raise _refusal(f"`{sign}` between two texts, unless one is a literal or a name")
        may_be_null = (
            code
            for code, c in zip((left, right), node.children, strict=True)
            if c.kind != "literal"
        )
        # A list evaluates both sides, so that a failure in either counts.
        sides = ", ".join(code.dynamic for code in may_be_null)
        text = f"!(null in [{sides}]) && {left.dynamic} {sign} {right}"
        can_fail |= None in (left.type, right.type)
        return Code(text, can_fail=can_fail, is_term=False)

    def _quantity_comparison(self, node: SyntaxNode) -> Code:
        fixed = list(map(_fixed_quantity, node.children))
        varying = [each for each, text in zip(node.children, fixed, strict=True) if not text]
        codes = [self.value(each.children[0]) for each in varying if _is_quantity(each)]
        can_fail = not all(each.access and each.access.shape.type == "quantity" for each in codes)
        if not 0 < len(codes) == len(varying) or (can_fail and len(codes) > 1):
            raise _refusal("`quantity` unless one side is a literal, or both are quantity fields")
        check = f".find({literal(_QUANTITY)})" * can_fail
        texts = (f"string(dyn({each.required})){check}" for each in codes)
        left, right = (f"quantity({each or next(texts)})" for each in fixed)
        sign, nulls = _SIGNS[node.value], [f"({each.dynamic} == null)" for each in codes]
        if_null = f" {sign} ".join([*nulls, "false"][:2]) if sign in ("==", "!=") else "false"
        text = f"{' || '.join(nulls)} ? {if_null} : {left}.compareTo({right}) {sign} 0"
        return Code(text, can_fail=can_fail, is_term=False)

    def _call(self, node: SyntaxNode) -> Code:
        if node.value == "regex_match":
            return self._regex_match(*node.children)
        if node.value not in _METHODS:
            raise _refusal(f"the function `{node.value}`")
        subject, wanted = map(self.value, node.children)
        if node.value == "contains" and subject.type == "array":
            return Code(f"{wanted.dynamic} in {subject.required}", can_fail=True, is_term=False)
        if node.value == "contains" and subject.type is None:
            # `in` would look into a map too, but no list can be added to one.
            whole = subject.required if subject.access else subject.dynamic
            part = wanted.dynamic
            text = f"type({whole}) == string ? {whole}.contains({part}) : {part} in {whole} + []"
            return Code(text, can_fail=True, is_term=False)
        _require_text(node.value, subject, wanted)
        return Code(f"{subject.required}.{_METHODS[node.value]}({wanted.required})", can_fail=True)

    def _regex_match(self, pattern: SyntaxNode, text: SyntaxNode) -> Code:
        if pattern.kind != "literal":
            raise _refusal("`regex_match` with a pattern that is no literal")
        code = self.value(text)
        subject = code.required
        if code.type in ("number", None):
            subject = f"(type({subject}) == int ? dyn(string({subject})) : dyn({subject}))"
        else:
            _require_text("regex_match", code)
        return Code(f"{subject}.matches({literal(pattern.value)})", can_fail=True)

    def _any_entry(self, node: SyntaxNode) -> Code:
        *source, last = node.children
        condition, then = last.children
        name = f"e{self.depth or ''}"
        of_keys = [(step.kind, step.value) for step in source] == [("call", "keys")]
        if of_keys:
            holder = self._path(source[0].children[0].steps)
            if holder.shape.type != "map":
                raise _refusal("`keys` of anything but a built-in map, such as labels")
            listed, entry = holder.strict, Access(_TEXT, name, is_regular=True)
        elif len(source) == 1 and _is_list_of_texts(source[0]):
            listed, entry = literal(source[0].value), Access(_TEXT, name, is_regular=True)
        else:
            entries = _as_list(self._path(tuple(source)))
            listed, entry = entries.entries(), entries.entry(name)
        inner = replace(self, current=entry, depth=self.depth + 1)
        test = inner.test(condition)
        if then.steps or inner.current.type is None:  # A filter leaves out what gives null.
            found = Code(f"{inner._path(then.steps).or_else(None)} != null", is_term=False)
            test = _joined("and", test, found)
        if test.can_fail:  # `exists` would overlook a failure beside an entry that fits.
            return Code(f"size({listed}.filter({name}, {test.text})) > 0", "boolean", True, False)
        return Code(f"{listed}.exists({name}, {test.text})", can_fail=of_keys)


def _branch_taken(node: SyntaxNode) -> SyntaxNode:
    """Of an `if` whose condition is a literal, as a parameter leaves it."""
    condition, then, otherwise, *_ = *node.children, SyntaxNode("literal")
    if condition.kind != "literal":
        raise _refusal("`if` with a condition that is no literal")
    return then if truthy(condition.value) else otherwise


def _is_list_of_texts(node: SyntaxNode) -> bool:
    is_list = node.kind == "literal" and isinstance(node.value, list)
    return is_list and all(isinstance(each, str) for each in node.value)


def _is_quantity(node: SyntaxNode) -> bool:
    return (node.kind, node.value) == ("call", "quantity")


def _fixed_quantity(node: SyntaxNode) -> str:
    """CEL text for a number or for `quantity` of a literal. Empty for anything else."""
    inner = node.children[0] if _is_quantity(node) else node
    if inner.kind != "literal" or not (_is_quantity(node) or type_name(inner.value) == "number"):
        return ""
    quantity = parse_quantity(str(inner.value))
    if quantity is None or quantity.amount() is None:
        raise LanguageError("this is not a quantity", "write it like 500m, 2G or 2Gi")
    return literal(str(inner.value))


def _as_list(access: Access) -> Access:
    if access.type not in (None, "array"):
        raise LanguageError(f"a value of the type {access.type} is no list", "correct the path")
    return access


def _require_text(function: str, *arguments: Code) -> None:
    for each in arguments:
        if each.type not in ("string", None):
            cause = f"`{function}` needs text here, and would get a value of the type {each.type}"
            raise LanguageError(cause, "correct the argument")


def _truth(access: Access) -> Code:
    if access.type == "number":
        return Code(access.is_there())
    if access.type == "boolean":
        return Code(f"{access.or_else(False)} == true", is_term=False)
    if access.is_regular:
        empty = _EMPTY[access.type]
        return Code(f"{access.or_else(empty)} != {literal(empty)}", is_term=False)
    return Code(f"!({access.or_else(None)} in {_FALSE_VALUES})")


def _joined(kind: str, left: Code, right: Code) -> Code:
    """CEL's own operators let the right side outvote a failure on the left."""
    if not left.can_fail:
        text = f"{left} {'&&' if kind == 'and' else '||'} {right}"
    else:
        text = f"{left} ? {right} : false" if kind == "and" else f"{left} ? true : {right}"
    return Code(text, can_fail=left.can_fail or right.can_fail, is_term=False)
