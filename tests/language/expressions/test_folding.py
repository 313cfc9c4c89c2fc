import json
import re

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from eventrules.language.errors import EvaluationError, LanguageError
from eventrules.language.expressions.folding import Folding, ParamValues
from eventrules.language.expressions.placeholders import Placeholder, join_placeholders
from tests.support.expressions import evaluate, render

PARAMS = {
    "on": True,
    "off": False,
    "none": "",
    "team": "a",
    "odd": "it's `{{ }}` \\",
    "rows": [{"n": "a", "m": [2]}, {"n": "b", "m": [3, 4]}],
    "map": {"a": {"n": "b"}},
}
OBJECT = {"n": "a", "rows": [{"n": "a"}, {"n": "c", "m": [3]}], "params": {"team": "z"}}


def folding(source):
    return Folding(source, ["object", "params"], ParamValues(PARAMS))


@pytest.mark.parametrize(
    ("source", "folded"),
    [
        ("object.n  ==  params.team", "object.n  ==  'a'"),
        ("params.team == 'a' && object.n", "`true` && object.n"),
        ("!(params.off) && object.n", "`true` && object.n"),
        ("params.off && object.n", "`false`"),
        ("object.n == 'b' || params.on", "object.n == 'b' || `true`"),
        ("object.rows[?n == $.params.map.a.n]", "object.rows[?n == 'b']"),
        ("object.rows[?$.params.on || @ == 'a']", "object.rows[?`true`]"),
        ("contains(params.rows[].n, object.n)", 'contains(`["a", "b"]`, object.n)'),
        ("concat(object.n, params.rows[?n == 'b'].n | [0])", "concat(object.n, 'b')"),
        ("params.rows[1].m[?@ != $.object.n]", "`[3, 4]`[?@ != $.object.n]"),
        (
            "object.rows[].length($.params.rows)",
            f"object.rows[].length(`{json.dumps(PARAMS['rows'])}`)",
        ),
        ("if(params.none, quantity(params.none) < object.n, 'x')", "'x'"),
        ("if(params.none, quantity(params.none), object.n)", "if('', `null`, object.n)"),
        (
            "time_add(time_now_utc(), concat('1', 'h', params.none))",
            "time_add(time_now_utc(), '1h')",
        ),
        ("object.params.team", "object.params.team"),
    ],
)
def test_each_largest_constant_part_becomes_a_literal(source, folded):
    assert folding(source).text() == folded


def test_it_says_which_parameters_it_reads():
    assert folding("[params.team, object.rows[?$.params.map.a]]").params_read == [
        "team",
        "map",
    ]
    assert folding("keys(params)").params_read == list(PARAMS)


ROOTS = [*(f"$.params.{name}" for name in PARAMS), "$.params", "$.object", "$.object.rows", "'a'"]
FORMS = [
    *("({0})", "!({0})", "{0} == {1}", "{0} != {1}", "{0} && {1}", "{0} || {1}", "[{0}, {1}]"),
    *("{{k: {0}}}", "({0}).n", "{0}[0]", "{0}[1:]", "{0}[]", "{0}[*].m", "{0}.*", "({0}) | [0]"),
    *("{0}[?n == {1}]", "{0}[?{1}].n", "{0}[].[n, {1}]", "({0}) | [{1}]", "({0}).not_null({1})"),
    *("if({0}, {1})", "if({0}, 'x', {1})", "to_json({0})", "map(&[@, {1}], to_array({0}))"),
]
SOURCES = st.recursive(
    st.sampled_from(ROOTS),
    lambda inner: st.builds(str.format, st.sampled_from(FORMS), inner, inner),
    max_leaves=6,
)


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(SOURCES)
def test_a_folded_expression_gives_what_the_original_does(source):
    try:
        expected = evaluate(source, object=OBJECT, params=PARAMS)
    except (LanguageError, EvaluationError):
        assume(False)
    try:
        found = evaluate(folding(source).text(), object=OBJECT)
    except EvaluationError as error:
        assert "is missing from this value" in str(error)
    except LanguageError as error:
        # A value that is filled in meets the checks of any literal.
        assert re.search("which is never|always holds|compares a boolean", error.cause)
    else:
        assert json.dumps(found) == json.dumps(expected)


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(st.lists(st.text("{}\\'a ", max_size=5) | st.just(Placeholder("number")), min_size=2))
def test_joined_text_stays_text(pieces):
    expected = "".join(each if isinstance(each, str) else "7" for each in pieces)
    assert render(join_placeholders(pieces), {"number": 7}) == expected
