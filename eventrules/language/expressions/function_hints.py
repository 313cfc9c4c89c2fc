"""What to write in place of a function that does not exist. A hint is true, or there is none."""

from eventrules.language.errors import LanguageError
from eventrules.language.expressions.functions import FUNCTIONS
from eventrules.language.expressions.tokens import Tokens
from eventrules.language.expressions.tree import SyntaxNode
from eventrules.language.slips import meant_by, same_word

# One letter away from a shorter name is another word: `sub` and `sum`, `minus` and `min`.
_SHORTEST_SLIP = 5
# The names are those of Kyverno, CEL, jq, Sprig and Helm. These take the same arguments as ours.
_RENAMED = {
    "length": ("len", "size"),
    "to_lower": ("lower", "lowerAscii", "ascii_downcase"),
    "to_upper": ("upper", "upperAscii", "ascii_upcase"),
    "time_now_utc": ("now", "time_now"),
    "to_string": ("string",),
    "unique": ("uniq", "distinct"),
    "base64_encode": ("b64enc",),
    "base64_decode": ("b64dec",),
    "parse_json": ("fromJson",),
    "parse_yaml": ("fromYaml",),
    "sha256": ("sha256sum",),
}
# These take other arguments, or take them in another order in one of those languages.
_REWRITTEN = {
    "for the seconds until now, use age_seconds(timestamp)": ("time_since",),
    "for the seconds between, use subtract(time_to_unix(end), time_to_unix(start))": ("time_diff",),
    "use time_to_unix(a) < time_to_unix(b)": ("time_before",),
    "use time_to_unix(a) > time_to_unix(b)": ("time_after",),
    "use time_to_unix(start) < time_to_unix(t) && time_to_unix(t) < time_to_unix(end)": (
        "time_between",
    ),
    "use time_add(timestamp, '0s')": ("time_utc",),
    "for a wildcard such as web-*, use regex_match('^web-.*$', text)": ("pattern_match",),
    "use to_lower(a) == to_lower(b)": ("equal_fold",),
    "use to_lower(text) == 'true'": ("to_boolean",),
    "for a range such as >=1.9.0, use version_number(text) >= version_number('1.9.0')": (
        "semver_compare",
    ),
    "to replace every one, use replace_all(text, old, new)": ("replace",),
    "use regex_match(pattern, text)": ("matches", "test"),
    "use starts_with(text, prefix)": ("hasPrefix",),
    "use ends_with(text, suffix)": ("hasSuffix",),
    "use trim_prefix(text, prefix)": ("trimPrefix", "ltrimstr"),
    "use trim_suffix(text, suffix)": ("trimSuffix", "rtrimstr"),
    "use truncate(text, length)": ("trunc",),
    "use substring(text, start, end)": ("substr",),
    "!(PATH) holds for a missing, empty or false field; for its presence, use path != `null`": (
        "has",
        "hasKey",
    ),
    "use value || fallback": ("default",),
    "use items(map, 'key', 'value')": ("to_entries",),
}
# These only look like ours.
_UNRELATED = ("splitn", "splits", "toStrings")


def unknown_function(node: SyntaxNode, tokens: Tokens) -> LanguageError:
    name, cause = node.value, f"unknown function {node.value}"
    for hint, names in _REWRITTEN.items():
        if same_word(name, names):
            return LanguageError(cause, hint)
    renamed = (ours for ours, names in _RENAMED.items() if same_word(name, names))
    long_names = [each for each in FUNCTIONS if len(each) >= _SHORTEST_SLIP]
    meant = same_word(name, FUNCTIONS) or next(renamed, None)
    if not meant and len(name) >= _SHORTEST_SLIP:
        meant = meant_by(name, long_names)
    if not meant or name in _UNRELATED:
        return LanguageError(cause, f"use one of {', '.join(sorted(FUNCTIONS))}")
    is_method = tokens[node.token - 1].kind == "."
    if is_method or not FUNCTIONS[meant].takes(len(node.children)):
        return LanguageError(cause, f"call it as {FUNCTIONS[meant]}")
    return tokens.mistake(cause, node.token, node.token, meant)
