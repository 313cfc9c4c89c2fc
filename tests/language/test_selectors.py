import pytest
from hypothesis import given
from hypothesis import strategies as st

from eventrules.language.errors import LanguageError
from eventrules.language.selectors import (
    FieldRequirement,
    FieldSelector,
    LabelSelector,
    Operator,
    Requirement,
    escape_field_value,
    is_dns_label,
    is_label_key,
    is_label_value,
)


def test_spellings_of_one_selector_are_equal():
    spellings = [LabelSelector.parse(text) for text in ("a=x,b=", " a == x , b in ()")]
    built = (Requirement("a", Operator.IN, ("x",)), Requirement("b", Operator.IN, ("",)))
    assert {*spellings, LabelSelector.from_map({"b": "", "a": "x"})} == {LabelSelector(built)}


def test_a_selector_prints_as_the_server_reads_it():
    selector = LabelSelector.parse("a in (y, x), b notin (z), ! c, d, e > 1, f<2")
    assert str(selector) == "a in (x,y),b!=z,!c,d,e>1,f<2"


def test_an_object_without_labels_has_none():
    assert LabelSelector.parse("!a,b!=c").matches(None)
    assert not LabelSelector.parse("a").matches(None)


@pytest.mark.parametrize("labels", [{"a": "x,b=y"}, {"a,b": "x"}, {"a": True}, {"a": None}])
def test_a_map_cannot_carry_selector_syntax_or_other_types(labels):
    with pytest.raises(LanguageError):
        LabelSelector.from_map(labels)


@pytest.mark.parametrize(
    ("check", "good", "bad"),
    [
        (is_label_key, ["a", "a.b/C_d", "a" * 63], ["", "/a", "A/b", "a/b/c", "a\n", "a" * 64]),
        (is_label_value, ["", "A.b_c"], ["-a", "a b", "a/b", "é", "a" * 64]),
        (is_dns_label, ["a-1", "1"], ["", "A", "a.b", "a-", "a\n", "a" * 64]),
    ],
)
def test_name_checks(check, good, bad):
    assert [text for text in good + bad if check(text)] == good


@given(st.text("\\,=! a\n"))
def test_an_escaped_value_stays_one_value(value):
    selector = FieldSelector.parse(f"a.b!={escape_field_value(value)},c==d")
    assert selector.requirements == (
        FieldRequirement("a.b", False, value),
        FieldRequirement("c", True, "d"),
    )
    assert FieldSelector.parse(str(selector)) == selector


@pytest.mark.parametrize(
    "text", ["a", "=b", "a = b", "a=b=c", "a=b\\", "a=\\n", "a in (b)", "a..b=c"]
)
def test_a_bad_field_selector_is_refused(text):
    with pytest.raises(LanguageError, match="field selector"):
        FieldSelector.parse(text)


def test_any_path_can_be_selected():
    body = {"kind": "Widget", "spec": {"size": 3, "on": True, "name": "a"}}
    assert FieldSelector.parse("spec.size=3,spec.on=true,spec.name.x=,status.replicas=").matches(
        body
    )
    assert not FieldSelector.parse("spec.size=3,spec.name!=a").matches(body)
