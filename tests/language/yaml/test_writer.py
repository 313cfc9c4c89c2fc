import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from eventrules.language.rules.rule import Event
from eventrules.language.yaml.reader import parse_documents
from eventrules.language.yaml.writer import dump_yaml

TEXT = st.text() | st.text("yn01e_.+-:xo \n\t#'\"{!<\u201c\u00a0\x85\ufeff", max_size=6)
SCALARS = (
    st.none()
    | st.booleans()
    | st.integers(-(2**63), 2**63)
    | st.floats(allow_nan=False, allow_infinity=False)
    | TEXT
)
TREES = st.recursive(SCALARS, lambda part: st.lists(part) | st.dictionaries(TEXT, part))


@given(st.dictionaries(TEXT, TREES, max_size=4))
def test_what_is_written_reads_back_the_same(value):
    text = dump_yaml(value)
    assert [document.value for document in parse_documents(text.encode(), "f")] == [value]
    assert yaml.safe_load(text) == value
    assert text.replace("\n", "").isprintable()


@pytest.mark.parametrize(
    "text", ["y", "N", "on", "1e3", "1234e56", "0o7", "1_0", "08", "~", "", "2025-01-31", "<<"]
)
def test_text_that_would_be_retyped_is_quoted(text):
    assert dump_yaml({"a": text}) == f'a: "{text}"\n'


def test_the_layout_is_tidy():
    shared, long = {"k": Event.ADD}, "word " * 40 + "end"
    value = {"z": [shared, shared], "y": long, "lines": "a\nb\n", "when": '!(a."b")', "e": {}}
    assert dump_yaml(value) == (
        f'z:\n  - k: ADD\n  - k: ADD\n"y": {long}\n'
        "lines: |\n  a\n  b\nwhen: '!(a.\"b\")'\ne: {}\n"
    )


def test_control_characters_are_escaped():
    assert dump_yaml({"a": "\x1b[2J\u202eé\n\ud800"}) == 'a: "\\x1b[2J\\u202eé\\n\\ufffd"\n'
