"""JSON is YAML, but for a few spellings. With those changed, the YAML parser reads both."""

import json
import re

_STRING = r'"(?:[^"\\\x00-\x1f]++|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+"'
_LEADING_JSON = re.compile(
    rf"[ \t\n]*+[{{\[](?:[ \t\n{{}}\[\],:]++|{_STRING}|-?[0-9][0-9.eE+-]*+|true|false|null)*+"
)
_PIECE = re.compile(
    rf"""
    \n? (?P<last_bracket> [}}\]] ) (?: (?: \s*+ null )++ \s*+ | \s*+ (?= [{{\[] ) )
    | (?: "[ !#-\[\]-~]{{0,500}}+" (?! \s++: ) | [^"}}\]\n]++ | \n (?! [}}\]] ) )++  # Fine as is.
    | (?P<string> {_STRING} ) (?P<colon> \s*+: )?
    """,
    re.VERBOSE,
)
_LONGEST_SIMPLE_KEY = 1000  # YAML looks only so far for a key's colon, and only on its line.


def json_as_yaml(text: str) -> str:
    """Respells the JSON that the text starts with, and leaves each value on its line."""
    leading = _LEADING_JSON.match(text)
    if leading is None:
        return text
    return _PIECE.sub(_respell, leading[0].replace("\t", " ")) + text[leading.end() :]


def _respell(match: re.Match[str]) -> str:
    bracket, string, colon = match.groups("")
    if bracket:  # One value follows another, as jq prints them. A null is left out.
        return bracket + "\n" * max(1, match[0].count("\n")) + "--- "
    if not string:
        return match[0]
    if "\\u" in string or not string.isprintable():
        string = _escaped(json.loads(string))
    needs_mark = colon and ("\n" in colon or len(string + colon) > _LONGEST_SIMPLE_KEY)
    return f"? {string}{colon}" if needs_mark else string + colon


def _escaped(text: str) -> str:
    """YAML has no surrogate pairs, and takes control characters only as escapes."""
    # Half a surrogate pair cannot be encoded later. kubectl replaces it too.
    whole = re.sub("[\ud800-\udfff]", "\ufffd", text)
    return '"' + whole.encode("unicode_escape").decode().replace('"', '\\"') + '"'
