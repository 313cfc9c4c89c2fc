"""Says why YAML did not parse, in terms of what its author typed. No hint quotes the file."""

import re

Hint = tuple[str, str]  # The cause and the fix.

SMART_QUOTES = "\u2018\u2019\u201a\u201c\u201d\u201e\u00ab\u00bb"
ODD_SPACES = "\u00a0\u2002\u2003\u2007\u2009\u200b\u202f\u2060\u3000\ufeff"

TEMPLATE: Hint = (
    "a template is not in quotes, so YAML reads its {{ as the start of a map",
    'quote the whole value: "{{ object.metadata.name }}"',
)
BANG: Hint = (
    "a value that starts with ! is not in quotes, so YAML reads it as a tag",
    'quote the whole value: "!(object.spec.paused)"',
)
STAR: Hint = (
    "an unquoted * starts an alias, and no anchor of that name comes before it",
    'if it is text, quote the whole value, as in "*" or "*/5 * * * *"',
)
SMART_QUOTE: Hint = (
    "smart (curly) quotes are not quotes in YAML",
    "retype them as straight quotes, \" or '; to keep them as text, put straight quotes around",
)
ODD_SPACE: Hint = (
    "a non-breaking or invisible space stands where YAML needs an ordinary space",
    "retype the spaces on this line; they often come from pasting",
)
DASH: Hint = (
    "a typographic dash stands where YAML needs a hyphen",
    "retype it as -",
)
TAB: Hint = ("a tab is used for indentation, which YAML forbids", "indent with spaces")

_BY_LINE = (
    (r"^[ -]*\t", TAB),
    (f"^[ -]*[{ODD_SPACES}]|:[{ODD_SPACES}]", ODD_SPACE),
    (rf"(^|[:,\[{{-])\s*[{SMART_QUOTES}]", SMART_QUOTE),
    ("^ *[\u2013\u2014]", DASH),
    (r"(^|[:-] )\s*!", BANG),
    (r"(^|[:,\[-])\s*\*(?![\w])", STAR),
    (r"(^|: |- )\s*\{\{|[:-] +[\[{][^\"']*\{\{", TEMPLATE),
    (r"^(<{7}|={7}|>{7})", ("a merge conflict is unresolved", "resolve it and drop its markers")),
    (r"^\s*/[/*]", ("neither YAML nor JSON has // comments", "remove it, or start it with #")),
    (r"^\s*```", ("a Markdown code fence is not YAML", "remove this line")),
)
_BY_MESSAGE = {
    "tab character": TAB[1],
    "mapping values are not allowed": "check the indentation; quote a value that contains ': '",
    "escape": "use single quotes, in which a backslash is plain text",
    "end of stream": "close the quote that opens here",
    "document indicator": "close the quote that opens here",
    "expected ':'": "write it as key: value, with a space after the colon",
    "cannot start any token": "quote a value that starts with @, ` or %",
    "expected ','": "close the bracket, and quote values that contain , : [ ] { or }",
}
_GENERAL_FIX = "line it up with its neighbours; if a value starts with a quote, quote all of it"
_DISGUISED = re.compile(
    f"(?P<quote>^[{SMART_QUOTES}])|(?P<dash>^[\u2013\u2014] )"
    f"|^-?[{ODD_SPACES}]|^[\\w./-]+:[{ODD_SPACES}]|[{ODD_SPACES}]$"
)


def hint_for_line(line: str) -> Hint | None:
    start = line[:500]  # Some patterns would be slow on a whole file in one line.
    return next((hint for pattern, hint in _BY_LINE if re.search(pattern, start)), None)


def hint_for_message(message: str) -> Hint:
    fix = next((fix for words, fix in _BY_MESSAGE.items() if words in message), _GENERAL_FIX)
    return f"this is not valid YAML: {message}", fix


def hint_for_plain(text: str) -> Hint | None:
    """Catches look-alikes of YAML's punctuation, which would silently become part of a value."""
    found = _DISGUISED.search(text)
    if not found:
        return None
    return SMART_QUOTE if found["quote"] else DASH if found["dash"] else ODD_SPACE
