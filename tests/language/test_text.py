from hypothesis import given
from hypothesis import strategies as st

from eventrules.language.text import canonical_json, digest, printable


def test_printable_escapes_what_a_terminal_would_obey():
    text = "a\n\x1b[2J\x9b\u202e\u2028\ud800 é日本"
    assert printable(text) == r"a\n\x1b[2J\x9b\u202e\u2028\ud800 é日本"


@given(st.text(st.characters(categories=["Cc", "Cs", "Zl", "Zp", "Ll"])))
def test_printable_text_is_one_encodable_line(text):
    assert printable(text).isprintable()


def test_the_stored_format_never_changes():
    value = {"b": [1.0, 0.5, -0.0, True, None], "a": {"é": "😀\n"}}
    assert canonical_json(value) == rb'{"a":{"\u00e9":"\ud83d\ude00\n"},"b":[1,0.5,0,true,null]}'
    assert digest(value) == "357ae67d2f263fe7be6e466d5b17498f0829ac7206f0cd18f2c1d43f4153f54e"
    assert digest(None) == "74234e98afe7498fb5daf1f36ac2d78acc339464f950703b8c019892f982b90b"


def test_values_of_different_types_have_different_digests():
    values = [1, "1", True, [1], {"1": 1}, None, "null", "", [], {}]
    assert len(set(map(digest, values))) == len(values)
