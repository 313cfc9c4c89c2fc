"""`to_quantity` and `parse_yaml`."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eventrules.language.errors import EvaluationError
from eventrules.language.quantities import BINARY_SUFFIXES, DECIMAL_SUFFIXES
from tests.support.expressions import evaluate

LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(30))


@pytest.mark.parametrize(
    ("number", "text"),
    [
        *[(0, "0"), (2.0, "2"), (0.5, "500m"), (-1.5, "-1500m"), (1e-9, "1n"), (1500, "1500")],
        *[(2000, "2k"), (12 * 2**30, "12Gi"), (128e6, "128M"), (1.5 * 2**30, "1536Mi")],
        (None, None),
    ],
)
def test_to_quantity(number, text):
    assert evaluate("to_quantity(n)", n=number) == text


@given(st.integers(-(10**15) + 1, 10**15 - 1), st.sampled_from(DECIMAL_SUFFIXES + BINARY_SUFFIXES))
def test_a_quantity_comes_back_exact_and_no_longer(count, suffix):
    number = evaluate("quantity(q)", q=(text := f"{count}{suffix}"))
    if abs(number) < 2**63:
        written = evaluate("to_quantity(n)", n=number)
        assert (evaluate("quantity(q)", q=written), len(written) <= len(text)) == (number, True)
    else:
        with pytest.raises(EvaluationError, match="too large"):
            evaluate("to_quantity(n)", n=number)


def test_to_quantity_rounds_nothing_unasked():
    with pytest.raises(EvaluationError, match="use round"):
        evaluate("to_quantity(divide(`1`, `3`))")
    assert evaluate("to_quantity(round(divide(`1`, `3`), `3`))") == "333m"


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("a: [yes, 0o10, 2030-01-01, '1']", {"a": [True, 8, "2030-01-01", "1"]}),
        ("a: &a {x: 1}\nb: {<<: *a, z: 2}", {"a": {"x": 1}, "b": {"x": 1, "z": 2}}),
        ("---\n1: \N{LEFT DOUBLE QUOTATION MARK}\n---\n", {"1": "\N{LEFT DOUBLE QUOTATION MARK}"}),
        ("# nothing", None),
        (None, None),
    ],
)
def test_parse_yaml(text, value):
    assert evaluate("parse_yaml(t)", t=text) == value


@given(st.recursive(st.integers(-9, 9) | st.text() | st.booleans(), st.lists, max_leaves=8))
def test_parse_yaml_reads_json(value):
    assert evaluate("parse_yaml(t)", t=json.dumps({"a": value})) == {"a": value}


@pytest.mark.parametrize(
    "text",
    [
        *["hunter2: 1\nhunter2: 2", "a: [hunter2", "a: *hunter2", "a: !hunter2 b", "a: .inf"],
        *["a: !!python/object:hunter2 {}", "a\0", "hunter2\n---\nb", "&hunter2 [*hunter2]"],
        pytest.param("[" * 5000, id="deep"),
        pytest.param(LAUGHS, id="aliases"),
    ],
)
def test_parse_yaml_refuses_bad_text_and_quotes_none_of_it(text):
    with pytest.raises(EvaluationError, match=r"is not YAML|several YAML documents") as raised:
        evaluate("parse_yaml(t)", t=text)
    assert "hunter2" not in str(raised.value)
