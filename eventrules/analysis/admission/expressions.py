"""An expression as CEL that gives just what it gives, and fails where it does."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from eventrules.analysis.admission import texts
from eventrules.analysis.admission.cel import Access, Code, literal
from eventrules.kube.creation import LATER_METADATA
from eventrules.kube.field_types import Shape
from eventrules.kube.merge.defaulting import default_of
from eventrules.language.errors import LanguageError
from eventrules.language.expressions.operands import holds_names, may_spell_one_quantity
from eventrules.language.expressions.tree import SyntaxNode
from eventrules.language.quantities import parse_quantity
from eventrules.language.rules.scopes import ITEM
from eventrules.language.values import truthy, type_name

_SIGNS = {"eq": "==", "ne": "!=", "lt": "<", "lte": "<=", "gt": ">", "gte": ">="}
_METHODS = {"starts_with": "startsWith", "ends_with": "endsWith", "contains": "contains"}
_EMPTY: dict[str | None, Any] = {"string": "", "array": [], "object": {}}
_FALSE_VALUES = literal([None, False, "", [], {}])
# The server reads more as a quantity than `quantity` does, and toils over a large exponent.
_QUANTITY = r"^[+-]?([0-9]{1,40}(\.[0-9]{0,40})?|\.[0-9]{1,40})([A-Za-z]{0,2}|[eE][+-]?[0-9]{1,2})$"
_CEL_TYPES = {"boolean": ("bool",), "number": ("int", "double"), "string": ("string",)}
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
    "use paths from `object` or `item`, literals, comparisons, !, &&, ||, if, contains,"
    " starts_with, ends_with, concat, replace_all, trim_prefix, trim_suffix, to_lower, split with"
    " an index, regex_match, regex_find, lookup of a literal key, quantity in a comparison, and"
    " LIST[?TEST] as a test for any such entry; or act afterwards, with ADD"
)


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
class Translator:
    """Of trees whose context values are written out."""

    root: Access
    item: Access | None = None
    # The policy's variables, which only a requirement reads. It may ask for their type and length.
    bound: Mapping[str, Code] = field(default_factory=dict)
    current: Access | None = None
    depth: int = 0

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
                return _truth(self._if(node, self.test))
            case "call" if node.value in (*_METHODS, "regex_match"):
                return self._call(node)
            case "chain" if node.children and node.children[-1].kind == "filter":
                return self._any_entry(node)
        return _truth(self.value(node))

    def both(self, first: Code | None, node: SyntaxNode) -> Code:
        return _joined("and", first, self.test(node)) if first else self.test(node)

    def value(self, node: SyntaxNode) -> Code:
        match node.kind:
            case "literal":
                text = literal(node.value)
                return Code(text, type_name(node.value), strict=text * (node.value is not None))
            case "list" if all(c.kind == "literal" for c in node.children):
                return Code(literal([child.value for child in node.children]), "array")
            case "name" if node.value in self.bound:
                return self.bound[node.value]
            case "text":
                return texts.joined(list(map(self.value, node.children)), node.value)
            case "and" | "or":
                return self._choice(node)
            case "compare" if node.value not in ("eq", "ne"):
                raise _refusal(f"the result of `{_SIGNS[node.value]}` as a value")
            case "not" | "compare":
                return self.test(node)
            case "call" if node.value != "lookup":
                return self._result(node)
            case "chain" if [(c.kind, c.value) for c in node.children[:-1]] == [("call", "split")]:
                call, index = node.children
                if index.kind == "index":
                    whole, separator = map(self.value, call.children)
                    return texts.split_at(whole, separator, index.value)
        access = self._path(node.steps)
        return Code(access.or_else(None), access.type, access=access)

    def entries(self, steps: tuple[SyntaxNode, ...]) -> Access:
        """The list of a `forEach`."""
        if steps[0].kind != "name" or any(
            each.kind not in ("field", "index") for each in steps[1:]
        ):
            cause = "with ADMIT, `forEach` takes one list of the object, or a filter of it"
            raise LanguageError(
                cause, "write a path such as object.spec.containers, in each trigger"
            )
        return _as_list(self._path(steps))

    def _result(self, node: SyntaxNode) -> Code:
        first, *others = node.children or (node,)
        if node.value == "if":
            return self._if(node, self.value)
        if node.value in texts.FUNCTIONS:
            return texts.FUNCTIONS[node.value](*map(self.value, node.children))
        if node.value == "regex_find":
            return texts.regex_find(_pattern(node), self.value(others[0]))
        if node.value == "length" and self._is_bound(first):
            return Code(
                f"size({self.value(first)})", "number", True, strict=f"size({self.value(first)})"
            )
        return self._call(node)

    def _is_bound(self, node: SyntaxNode) -> bool:
        return node.kind == "name" and node.value in self.bound

    def _if(self, node: SyntaxNode, translate: Callable[[SyntaxNode], Code]) -> Code:
        condition, *branches = (*node.children, SyntaxNode("literal"))[:3]
        if condition.kind == "literal":  # As a parameter leaves it.
            return translate(branches[not truthy(condition.value)])
        return _either(self.test(condition), *map(translate, branches))

    def _path(self, steps: tuple[SyntaxNode, ...]) -> Access:
        access = self.current or self.root
        for step in steps:
            if step.kind == "name" and step.value == "object":
                access = self.root
            elif step.kind == "name" and step.value == ITEM and self.item:
                access = self.item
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
        if self._is_bound(key):
            holder, text = self._path(source.steps), self.value(key).text
            optional = f"{holder.optional or holder.strict}[?{text}]"
            return Access(holder.shape.item, f"{holder.strict}[{text}]", optional, is_regular=True)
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
        if node.kind == "and":
            return _either(self.test(first), right, left)
        sure = replace(left, text=left.required, access=None, strict=left.required, present="")
        return _either(self.test(first), replace(sure, is_term=True), right)

    def _comparison(self, node: SyntaxNode) -> Code:
        if any(map(_is_quantity, node.children)):
            return self._quantity_comparison(node)
        subject, wanted = node.children
        if (subject.kind, subject.value) == ("call", "type") and self._is_bound(
            subject.children[0]
        ):
            tested = f"type({self.value(subject.children[0])})"
            text = " || ".join(f"{tested} == {each}" for each in _CEL_TYPES[wanted.value])
            return Code(text, is_term=False)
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
        if not 0 < len(codes) == len(varying):
            raise _refusal("`quantity` unless the other side is a quantity or a number")
        if can_fail and len(codes) > 1:
            return _both_read(_SIGNS[node.value], codes)
        check = f".find({literal(_QUANTITY)})" * can_fail
        amounts = (f"string(dyn({each.required})){check}" for each in codes)
        left, right = (f"quantity({each or next(amounts)})" for each in fixed)
        sign, nulls = _SIGNS[node.value], [f"({each.dynamic} == null)" for each in codes]
        if_null = f" {sign} ".join([*nulls, "false"][:2]) if sign in ("==", "!=") else "false"
        text = f"{' || '.join(nulls)} ? {if_null} : {left}.compareTo({right}) {sign} 0"
        return Code(text, can_fail=can_fail, is_term=False)

    def _call(self, node: SyntaxNode) -> Code:
        if node.value == "regex_match":
            text = texts.searched(node.value, self.value(node.children[1]))
            return Code(f"{text}.matches({literal(_pattern(node))})", can_fail=True)
        if node.value not in _METHODS:
            raise _refusal(
                f"the function `{node.value}`" + " without an index" * (node.value == "split")
            )
        subject, wanted = map(self.value, node.children)
        if node.value == "contains" and subject.type == "array":
            return Code(f"{wanted.dynamic} in {subject.required}", can_fail=True, is_term=False)
        if node.value == "contains" and subject.type is None:
            # `in` would look into a map too, but no list can be added to one.
            whole = subject.required if subject.access else subject.dynamic
            part = wanted.dynamic
            text = f"type({whole}) == string ? {whole}.contains({part}) : {part} in {whole} + []"
            return Code(text, can_fail=True, is_term=False)
        texts.require_text(node.value, subject, wanted)
        return Code(f"{subject.required}.{_METHODS[node.value]}({wanted.required})", can_fail=True)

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
        if then.steps or entry.type is None:  # A filter leaves out what gives null.
            found = Code(f"{inner._path(then.steps).or_else(None)} != null", is_term=False)
            test = _joined("and", test, found)
        if test.can_fail:  # `exists` would overlook a failure beside an entry that fits.
            return Code(f"size({listed}.filter({name}, {test.text})) > 0", "boolean", True, False)
        return Code(f"{listed}.exists({name}, {test.text})", can_fail=of_keys)


def _pattern(call: SyntaxNode) -> str:
    if call.children[0].kind != "literal":
        raise _refusal(f"`{call.value}` with a pattern that is no literal")
    return str(call.children[0].value)


def _either(test: Code, yes: Code, no: Code) -> Code:
    can_fail = test.can_fail or yes.can_fail or no.can_fail
    types = {yes.type, no.type} - {"null"} or {"null"}
    text = f"({test} ? {yes.dynamic} : {no.dynamic})"
    strict = ""
    if all(each.type == "string" and (each.strict or each.access) for each in (yes, no)):
        strict = f"({test} ? {yes.required} : {no.required})"
    present = f"({test} ? {yes.is_not_null or 'true'} : {no.is_not_null or 'true'})" * bool(
        yes.is_not_null or no.is_not_null
    )
    kind = types.pop() if len(types) == 1 else None
    return Code(text, kind, can_fail, strict=strict, present=present if strict else "")


def _both_read(sign: str, codes: list[Code]) -> Code:
    """A comparison that fails if either side is no quantity, though the other is null."""
    sides = ", ".join(each.dynamic for each in codes)
    read = f"[{sides}].map(v, v != null, quantity(string(v).find({literal(_QUANTITY)})))"
    if_null = {"==": "size(q) == 0", "!=": "size(q) == 1"}.get(sign, "false")
    test = f"size(q) == 2 ? q[0].compareTo(q[1]) {sign} 0 : {if_null}"
    return Code(f"[{read}].all(q, {test})", can_fail=True)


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


def _truth(code: Code) -> Code:
    if not (access := code.access):
        if code.type == "boolean" and not code.is_not_null:
            return code
        if code.type == "boolean" or code.is_sure:
            test = '!= ""' if code.is_sure else "== true"
            return Code(f"{code.dynamic} {test}", can_fail=code.can_fail, is_term=False)
        return Code(f"!({code.dynamic} in {_FALSE_VALUES})", can_fail=code.can_fail)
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
    if left.text in ("true", "false"):  # As a parameter leaves it.
        return right if left.text == literal(kind == "and") else left
    if not left.can_fail:
        text = f"{left} {'&&' if kind == 'and' else '||'} {right}"
    else:
        text = f"{left} ? {right} : false" if kind == "and" else f"{left} ? true : {right}"
    return Code(text, can_fail=left.can_fail or right.can_fail, is_term=False)
