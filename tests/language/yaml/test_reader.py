import codecs
import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from eventrules.language.problems import InvalidInput
from eventrules.language.yaml import reader as yaml_reader
from eventrules.language.yaml.reader import MAX_FILE_BYTES, parse_documents, read_file

CLEAN = "name: café\nnote: |\n  one\n  two\nlist:\n  - 1\n  - 😀\n"
VALUE = {"name": "café", "note": "one\ntwo\n", "list": [1, "😀"]}


def values(text):
    data = text.encode() if isinstance(text, str) else text
    return [document.value for document in parse_documents(data, "f.yaml")]


def problems(text):
    with pytest.raises(InvalidInput) as caught:
        values(text)
    return caught.value.problems


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *[(text, text) for text in ("2025-01-31", "2025-01-31T09:00:00Z", "1:30", "=", "1e999")],
        *[(text, text) for text in ("1.2.3", "0x", "tRue", "-.", "_1", "9" * 5000, "<<")],
        *[("0o644", 420), ("0644", 420), ("0x1F", 31), ("0b11", 3), ("1_000", 1000), ("08", 8)],
        *[("1e3", 1000), ("1.0", 1), ("-.5", -0.5), ("1234e56", 1234e56), ("+7", 7)],
        *[("y", True), ("Off", False), ("~", None), ("", None), ("'yes'", "yes")],
        *[("!!str 1", "1"), ("!!int '1'", 1), ("!!binary aGk=", "hi")],
    ],
    ids=lambda value: str(value)[:20],
)
def test_scalars_mean_what_they_mean_to_kubectl(text, value):
    read = values(f"a: {text}")[0]["a"]
    assert (read, type(read)) == (value, type(value))


def test_keys_stay_text():
    assert list(values("on: 1\nyes: 2\n80: 3\nnull: 4")[0]) == ["on", "yes", "80", "null"]


@pytest.mark.parametrize(
    "data",
    [
        codecs.BOM_UTF8 + CLEAN.encode(),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        f"\ufeff{CLEAN}".encode("utf-16-be"),
        f"---\n# nothing\n---\n{CLEAN}...\n---\n".encode(),
        f"\ufeff# one file\n\ufeff---\n{CLEAN}".encode(),
        json.dumps(VALUE, indent="\t").encode(),
        json.dumps(VALUE, separators=(",", "\n:"), ensure_ascii=False).encode("utf-16"),
    ],
    ids=lambda data: data[:8].hex(),
)
def test_a_file_reads_the_same_however_it_was_saved(data):
    assert values(data) == [VALUE]


def test_it_reads_without_libyaml(monkeypatch):
    monkeypatch.setattr(yaml_reader, "_YamlParser", yaml.BaseLoader)
    assert values(CLEAN) == [VALUE]
    assert values(json.dumps(VALUE, indent="\t")) == [VALUE]
    assert "U+0001" in problems("a: \x01")[0].cause


def test_half_a_surrogate_pair_in_json_is_replaced():
    assert values('{"a": "\\ud83d!"}') == [{"a": "\ufffd!"}]


TEXT = st.text(st.sampled_from('a "\\/\t\n\0\x7f\x85\x9f\u2028\ufeff\uffffé😀}{:#u')) | st.text()
JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.floats(-1e9, 1e9) | TEXT,
    lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner),
    max_leaves=10,
)


@given(
    st.lists(st.dictionaries(TEXT, JSON, max_size=3) | st.lists(JSON, max_size=3), max_size=3),
    st.sampled_from([None, 0, "\t"]),
    st.sampled_from([(",", ":"), (", ", ": "), ("\n,", "\n:")]),
    st.sampled_from(["", "\n", "\n\t"]),
    st.booleans(),
)
def test_json_means_what_it_means_to_a_json_parser(written, indent, separators, gap, in_ascii):
    style = {"indent": indent, "separators": separators, "ensure_ascii": in_ascii}
    assert values("".join(gap + json.dumps(value, **style) for value in written)) == written


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ('{"a\\/b":1e3,"c":-1.5E-1}', [{"a/b": 1000, "c": -0.15}]),
        (json.dumps({"k" * 5000: 1}), [{"k" * 5000: 1}]),
        ("{\"a\": 1, b: '\\ud83d } {',} # note", [{"a": 1, "b": "\\ud83d } {"}]),
        ('{"a": 1}\n---\nb: |\n  "\\ud83d"\t{} {}', [{"a": 1}, {"b": '"\\ud83d"\t{} {}'}]),
    ],
    ids=["escapes and numbers", "long key", "flow style", "JSON and then YAML"],
)
def test_json_and_yaml_that_starts_like_it(text, read):
    assert values(text) == read


def test_aliases_share_no_state():
    [value] = values("a: &x {list: [1]}\nb: *x\nc: {<<: *x}")
    value["a"]["list"].append(2)
    assert value["b"] == value["c"] == {"list": [1]}


def test_own_keys_win_over_merged_ones_and_earlier_merges_over_later():
    [value] = values("a: &a {p: 1, q: 1}\nb: &b {q: 2, r: 2}\nc: {p: 0, <<: [*a, *b], '<<': 3}")
    assert value["c"] == {"p": 0, "q": 1, "r": 2, "<<": 3}


@pytest.mark.parametrize("text", ["\na:\n  b:\n    - 1\n    - 2", '\n{"a":\n{"b":[\n1,\n2]}}'])
def test_positions_name_the_key_or_the_nearest_that_holds_it(text):
    [document] = parse_documents(text.encode(), "f.yaml")
    paths = [(), ("a", "b"), ("a", "b", 1), ("a", "missing", 3), ("a", 0, "b")]
    assert [document.position(*path).line for path in paths] == [2, 3, 5, 2, 3]
    assert len(document.positions) == 5


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("a: 1\nb: 2\na: 3", 3, "`a` is given twice"),
        ('{"a": 1,\n"a": 2}', 2, "`a` is given twice"),
        ('{\n"a": 1\n}{\n"b": 1\n}\n\n{"a": 1,\n"a": 2}', 8, "`a` is given twice"),
        ('{"a": "\\ud83d\\ude00",\n"b": "c\n}', 2, "close the quote"),
        ('[{"a": 1}\n{"a": 2}]', 2, "expected ','"),
        ("a:\n  b: {{ c }}", 2, "template is not in quotes"),
        ("a: {{? c }}-d", 1, "template is not in quotes"),
        ("a:\n  {{ c }}: d", 2, "template is not in quotes"),
        ("a: {b: c-{{ d }}}", 1, "template is not in quotes"),
        ("a: {{ f(b[0], 'c') | d }}", 1, "template is not in quotes"),
        *[(f"a: {text}", 1, "starts with !") for text in ("!(b)", "! (b)", "!b.c", "!!b")],
        ('a: !(b."c/d") && e', 1, "starts with !"),
        ("a: !!python/object:os.system {}", 1, "starts with !"),
        ("a: [*]", 1, "unquoted *"),
        ("a: &x 1\n---\nb: *x", 3, "no anchor"),
        ("a: &x [*x]", 1, "inside its own anchor"),
        ("a:\n\tb: 1", 2, "tab"),
        ("a:\n  b: 1\n  \tc: 2", 3, "tab"),
        ("a: \u201cb\u201d", 1, "smart"),
        ("a: \u201cb: c\u201d", 1, "smart"),
        ("a:\n\u00a0\u00a0b: 1", 2, "non-breaking"),
        ("a:\u00a0b\nc: d", 1, "non-breaking"),
        ("a:\n  -\u00a0b", 2, "non-breaking"),
        ("a:\n  \u2013 b", 2, "dash"),
        ('a: "b\nc: d\n', 1, "close the quote"),
        ("a: [b\n\n", 1, "close the bracket"),
        ('a: "\\d+"', 1, "single quotes"),
        ("a: b: c", 1, "quote a value"),
        ('// note\n{"a": 1}', 1, "// comments"),
        ('// note\n{\n  "a": 1\n}', 1, "// comments"),
        ("a: .inf", 1, "infinity"),
        ("a: !!int b", 1, "does not fit"),
        ("[a]: b", 1, "key must be text"),
        ("<<: 1", 1, "merges only maps"),
        ("a: é\nb: \x1b[2J", 2, "U+001B"),
        ("a: 1\nb: café".encode("cp1252"), 2, "not valid UTF-8"),
        ("a: 1\nb: 2".encode("utf-16")[:-1], 2, "not valid UTF-16"),
    ],
)
def test_a_mistake_is_named_with_its_line(text, line, words):
    [problem] = problems(text)
    assert problem.position.line == line
    assert words in f"{problem.cause} {problem.fix}"
    assert "\x1b" not in str(problem)


def test_odd_characters_are_text_inside_a_value_or_in_quotes():
    text = "a: it\u2019s 5\u00a0km \u2013 far\nb: '\u201cx\u201d'"
    assert values(text) == [{"a": "it\u2019s 5\u00a0km \u2013 far", "b": "\u201cx\u201d"}]


def test_it_reads_on_to_find_every_mistake():
    found = problems("a: !b\nc: {{ d }}\na: 1\n---\ne: [")
    assert [problem.position.line for problem in found] == [1, 2, 3, 5]
    assert found[0].excerpt == "a: !b"


@pytest.mark.parametrize(
    "text",
    [
        "stringData:\n  a: 'hunter2\n",
        "data:\n\ta: hunter2",
        "data:\n  a: !hunter2\n  b: *hunter2",
        "headers:\n  X-Mine hunter2: 1\n  X-Mine hunter2: 1",
        "a: https://me:hunter2@example.com: b",
        '{"a": 1, "a": 2, "token": "hunter2"}',
    ],
)
def test_no_problem_shows_a_secret(text):
    assert "hunter2" not in "".join(map(str, problems(text)))


def test_excerpts_can_be_turned_off():
    with pytest.raises(InvalidInput) as caught:
        parse_documents(b"a: b: c", "config", excerpts=False)
    assert caught.value.problems[0].excerpt == ""


def test_a_file_may_be_one_mebibyte_and_no_more(tmp_path):
    path = tmp_path / "big.yaml"
    path.write_text("a: 1 #".ljust(MAX_FILE_BYTES, "x"))
    assert parse_documents(read_file(path), str(path))[0].value == {"a": 1}
    path.write_text("a: 1 #".ljust(MAX_FILE_BYTES + 1, "x"))
    with pytest.raises(InvalidInput, match="1 MiB"):
        parse_documents(read_file(path), str(path))


def test_a_missing_file_is_a_problem(tmp_path):
    with pytest.raises(InvalidInput, match=r"gone\.yaml: error: cannot be read: No such file"):
        read_file(tmp_path / "gone.yaml")


@pytest.mark.parametrize(("opening", "closing"), [("[", "]"), ("{a: ", "}"), ("- ", "")])
def test_nesting_stops_at_100(opening, closing):
    assert len(values(opening * 100 + "1" + closing * 100)) == 1
    for depth in (101, 200_000):
        assert "more than 100 deep" in problems(opening * depth + "1" + closing * depth)[0].cause


def test_an_alias_cannot_nest_past_the_limit():
    text = f"a: &x {'[' * 60}{']' * 60}\nb: {'[' * 60}*x{']' * 60}"
    assert "more than 100 deep" in problems(text)[0].cause


@pytest.mark.parametrize(
    "text",
    [
        "k0: &k0 [a]\n" + "".join(f"k{n + 1}: &k{n + 1} [*k{n}, *k{n}]\n" for n in range(50)),
        f"a: &x {'a' * 200_000}\nb: [{'*x,' * 1000}]",
        f"a: &x [{'1,' * 1000}]\nb: [{'*x,' * 60}]\n---\n" * 2,
    ],
    ids=["doubling", "long text", "over several documents"],
)
def test_aliases_cannot_expand_without_limit(text):
    assert "100,000 nodes" in problems(text)[0].cause


@given(st.lists(st.sampled_from([*"{}[]:,-?!*&|>'\"#%\n\t a1\\\x00", ": ", "- ", "<<", "---\n"])))
def test_any_text_gives_json_data_or_a_problem(pieces):
    try:
        read = values("".join(pieces))
    except InvalidInput as error:
        assert all(problem.position.line and problem.fix for problem in error.problems)
    else:
        assert json.loads(json.dumps(read, allow_nan=False)) == read
