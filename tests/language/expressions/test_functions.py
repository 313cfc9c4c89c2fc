import itertools
import json
import traceback

import pytest

from eventrules.language.errors import EvaluationError
from eventrules.language.expressions.expression import compile_expression
from eventrules.language.expressions.functions import FUNCTIONS
from eventrules.language.selectors import is_dns_label
from tests.support.expressions import FixedScope, evaluate


@pytest.mark.parametrize(
    ("source", "result"),
    [
        ("lookup(nothing, 'a')", None),
        ("lookup({a: 'b'}, nothing)", None),
        ("lookup(['a'], `0`)", "a"),
        ("lookup(['a'], `-1`)", None),
        ("to_lower(nothing)", None),
        ("age_seconds(nothing)", None),
        ("items(nothing, 'k', 'v')", []),
        ("items({b: 'x', a: 'y'}, 'k', 'v')[].k", ["a", "b"]),
        ("items(['x'], 'k', 'v')", [{"k": 0, "v": "x"}]),
        ("object_from_lists(['a', `1`], ['x'])", {"a": "x", "1": None}),
        ('unique(`[1, 1.0, true, "1"]`)', [1, True, "1"]),
        ("unique([{a: 'x', b: 'y'}, {b: 'y', a: 'x'}])", [{"a": "x", "b": "y"}]),
        ("difference(['a', 'a'], nothing)", ["a", "a"]),
        ("intersection(nothing, ['a'])", []),
        ("concat(['a'], nothing, ['b'])", ["a", "b"]),
        ("concat('a', nothing)", None),
        ("group_by([{a: 'x'}, {b: 'y'}], &a)", {"x": [{"a": "x"}]}),
        ("merge_all([nothing, {a: 'x'}])", {"a": "x"}),
        ("compact(['', nothing])", [""]),
        ("if(nothing, 'a')", None),
        ("if(`0`, 'a', 'b')", "a"),
        ("label_match({a: ''}, nothing)", False),
        ("label_match({matchLabels: {a: 'x'}}, {a: 'x', b: 'y'})", True),
        ("label_match({matchExpressions: [{key: 'a', operator: 'Exists'}]}, {b: 'y'})", False),
        ("split('ab', '')", ["a", "b"]),
        ("truncate('ab', `-1`)", ""),
        ("trim(' a ')", "a"),
        ("regex_match('^1', `12`)", True),
        ("regex_find('z', 'a')", None),
        ("regex_replace_all('a*', 'baac', '-')", "-b-c-"),
        ("regex_replace_all('(?P<n>é)(x)?', 'aéb', '[${n}$2$$]')", "a[é$]b"),
        ("quantity('1e3')", 1000),
        ("quantity('1E')", 10**18),
        ("quantity('-.5k')", -500),
        ("quantity('250u')", 0.00025),
        ("quantity('8Ei')", 2**63),
        ("round(`-1.005`, `2`)", -1.01),
        ("[abs(`-2`), ceil(`1.2`), floor(`1.8`)]", [2, 2, 1]),
        ("[starts_with('ab', 'a'), ends_with('ab', 'a')]", [True, False]),
        ("map(&to_number(@), ['nan', '1e999', '1_0', '07', '1.5'])", [None, None, None, 7, 1.5]),
        ("time_add('2025-01-01T01:00:00+01:00', '-1s')", "2024-12-31T23:59:59Z"),
    ],
)
def test_result(source, result):
    assert json.dumps(evaluate(source, nothing=None)) == json.dumps(result)


@pytest.mark.parametrize(
    ("source", "value", "message"),
    [
        (
            "starts_with(a, 'b')",
            None,
            "starts_with(text, prefix) needs string as text, but got null",
        ),
        ("regex_match('b', a)", None, "default with ||"),
        ("label_match(a, `{}`)", None, "needs object as selector"),
        ("label_match(a, `{}`)", {"matchLables": {"a": "b"}}, "or have matchLabels"),
        ("merge(`{}`, a)", [["b", "c"]], "but got array"),
        ("sort(a)", [1, "b"], "got number and string"),
        ("concat('b', a)", [], "got array and string"),
        ("divide(`1`, a)", 0, "zero"),
        ("multiply(a, a)", 1e200, "too large"),
        ("parse_json(a)", "NaN", "not JSON"),
        ("parse_json(a)", '"\\ud800"', "not JSON"),
        ("base64_decode(a)", "/w==", "not UTF-8"),
        ("base64_decode(a)", "a*==", "not base64"),
        ("quantity(a)", "1e999999999", "not a quantity"),
    ],
)
def test_failure_says_why(source, value, message):
    with pytest.raises(EvaluationError) as caught:
        evaluate(source, a=value)
    assert source in str(caught.value)
    assert message in str(caught.value)


@pytest.mark.parametrize(
    "source",
    [
        "replace_all(text, 'a', text)",
        "join(text, split(text, ''))",
        "regex_replace_all('^(.*)$', text, replace_all(text, 'a', '$1'))",
        "regex_replace_all('a', text, 'b')",
        "to_json(split(text, '')[].[$.text])",
        "hash(list[].[$.list])",
        "map(&$.list, list)[]",
        "parse_json(nested)",
    ],
)
def test_an_object_cannot_blow_up_a_result(source):
    with pytest.raises(EvaluationError, match=r"(longer|more) than"):
        evaluate(source, text="a" * 20_000, list=[1] * 2000, nested="[" * 200 + "]" * 200)


def test_a_pattern_that_would_backtrack_for_ever_ends():
    assert evaluate("regex_match('^(a+)+$', text)", text="a" * 100_000 + "!") is False


def test_hash_is_label_safe_and_ignores_key_order():
    hashed = evaluate("hash(a)", a={"x": 1, "y": 2})
    assert is_dns_label(hashed)
    assert hashed == evaluate("hash(a)", a={"y": 2, "x": 1.0})
    assert hashed != evaluate("hash(a)", a={"x": 2, "y": 1})


SECRET = "hunter2"
AWKWARD = [None, True, 0, 1e300, f"({SECRET}", [SECRET, 1], {SECRET: [SECRET]}, [{SECRET: None}]]


@pytest.mark.parametrize("name", sorted(FUNCTIONS))
def test_any_arguments_give_json_or_an_error_that_quotes_no_value(name, capfd):
    parameters = FUNCTIONS[name].parameters
    names = "abc"[: len(parameters)]
    arguments = ["&@" if p.is_expression else n for p, n in zip(parameters, names, strict=True)]
    expression = compile_expression(f"{name}({', '.join(arguments)})", list(names))
    for values in itertools.product(AWKWARD, repeat=len(names)):
        try:
            result = expression.evaluate(FixedScope(**dict(zip(names, values, strict=True))))
        except EvaluationError as error:
            assert f": {name}(" in str(error)
            assert SECRET not in "".join(traceback.format_exception(error.with_traceback(None)))
        else:
            assert json.loads(json.dumps(result, allow_nan=False)) == result
    assert capfd.readouterr().err == ""
