"""The functions of text as CEL. Each gives null where the text that it works on is null."""

from collections.abc import Callable

from eventrules.analysis.admission.cel import Code, all_of, literal
from eventrules.language.errors import LanguageError

_SHORT = 60  # A longer text that is needed twice gets a name.


def require_text(function: str, *arguments: Code) -> None:
    for each in arguments:
        if each.type not in ("string", "null", None):
            cause = f"`{function}` needs text here, and would get a value of the type {each.type}"
            raise LanguageError(cause, "correct the argument")


def searched(function: str, code: Code) -> str:
    """What a regular expression is tried on. Fails on null."""
    subject = code.required
    if code.type not in ("number", None):
        require_text(function, code)
        return subject
    is_number = f"type({subject}) == int || type({subject}) == double"
    return f"({is_number} ? dyn(string({subject})) : dyn({subject}))"


def joined(parts: list[Code], optional: tuple[bool, ...]) -> Code:
    """Text with placeholders. It is null if an optional one is, and fails if another is."""
    for each in parts:
        if each.type in ("array", "object"):
            raise LanguageError(f"a placeholder in a text cannot give an {each.type}", "correct it")
    texts = [
        each.required if each.type in ("string", "null") else f"string({each.required_dynamic})"
        for each in parts
    ]
    start = [] if parts[0].is_sure else ['""']  # A null that is added to text fails.
    there = (each.is_not_null for each, may_lack in zip(parts, optional, strict=True) if may_lack)
    present = ""
    for test in filter(None, there):  # In order, since a later one may fail.
        present = f"({present} ? {test} : false)" if present else test
    return _text(f"({' + '.join([*start, *texts])})", present, can_fail=True)


def concat(*parts: Code) -> Code:
    require_text("concat", *parts)
    start = [] if parts[0].is_sure else ['""']
    return _derived(f"({' + '.join([*start, *(each.required for each in parts)])})", parts)


def to_lower(text: Code) -> Code:
    require_text("to_lower", text)
    return _derived(f"{text.required}.lowerAscii()", (text,))


def replace_all(text: Code, old: Code, new: Code) -> Code:
    require_text("replace_all", text, old, new)
    return _derived(f"{text.required}.replace({old.required}, {new.required})", (text,), old, new)


def trim_prefix(text: Code, prefix: Code) -> Code:
    require_text("trim_prefix", text, prefix)
    part = prefix.required
    cut = _named(
        text.required, lambda s: f"{s}.startsWith({part}) ? {s}.substring(size({part})) : {s}"
    )
    return _derived(cut, (text,), prefix)


def trim_suffix(text: Code, suffix: Code) -> Code:
    require_text("trim_suffix", text, suffix)
    part = suffix.required
    cut = _named(
        text.required,
        lambda s: f"{s}.endsWith({part}) ? {s}.substring(0, size({s}) - size({part})) : {s}",
    )
    return _derived(cut, (text,), suffix)


def split_at(text: Code, separator: Code, index: int) -> Code:
    require_text("split", text, separator)
    parts = f"{text.required}.split({separator.required})"
    chosen = f"{parts}[{literal(index)}]"
    if index < 0:
        chosen = _named(parts, lambda s: f"{s}[size({s}) - {-index}]")
    is_there = f"size({parts}) > {index if index >= 0 else ~index}"
    return _derived(chosen, (text,), separator, unless_absent=is_there)


def regex_find(pattern: str, text: Code) -> Code:
    subject, wanted = searched("regex_find", text), literal(pattern)
    found = f"{subject}.findAll({wanted}, 1)[0]"
    return _derived(found, (text,), unless_absent=f"{subject}.matches({wanted})")


FUNCTIONS: dict[str, Callable[..., Code]] = {
    each.__name__: each for each in (concat, replace_all, to_lower, trim_prefix, trim_suffix)
}


def _named(text: str, use: Callable[[str], str]) -> str:
    return f"({use(text)})" if len(text) <= _SHORT else f"[{text}].map(s, {use('s')})[0]"


def _derived(strict: str, texts: tuple[Code, ...], *others: Code, unless_absent: str = "") -> Code:
    """Null if one of the `texts` is. The `others` must be there."""
    every = (*texts, *others)
    present = all_of(*(each.is_not_null for each in texts))
    if present and len(every) > 1 and any(each.can_fail for each in every):
        # A failure in one argument counts, though another is null.
        values = ", ".join(each.dynamic for each in every)
        present = f"[{values}].transformList(n, v, n < {len(texts)} && v == null, n) == []"
    if unless_absent:
        present = f"{present} ? {unless_absent} : false" if present else unless_absent
    can_fail = any(each.can_fail or each.type is None for each in every)
    can_fail |= not all(each.is_sure for each in others)
    return _text(strict, present and f"({present})", can_fail=can_fail)


def _text(strict: str, present: str, *, can_fail: bool) -> Code:
    text = f"({present} ? dyn({strict}) : null)" if present else strict
    return Code(text, "string", can_fail, strict=strict, present=present)
