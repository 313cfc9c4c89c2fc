import pytest
from hypothesis import given
from hypothesis import strategies as st

from eventrules.language.errors import EvaluationError, LanguageError
from eventrules.language.expressions.placeholders import has_placeholder, is_placeholder
from eventrules.language.expressions.templates import compile_template, template_errors
from tests.support.expressions import render

VALUES = {"n": 3, "yes": True, "text": "a", "nothing": None, "list": [1], "half": 0.5}


@pytest.mark.parametrize(
    ("tree", "result"),
    [
        (["{{n}}", "{{ yes }}", "{{ list }}", None, 1], [3, True, [1], None, 1]),
        ("{{ n }} {{ yes }} {{ half }} {{ `2.0` }}", "3 true 0.5 2"),
        ({"{{ n }}": "{{ text }}{{ text }}"}, {"3": "aa"}),
        ('{"a":{{ n }}}', '{"a":3}'),
        ("{{{a: {b: n}}}}", {"a": {"b": 3}}),
        ('{{ `{"a": {"b": "}}"}}`.a.b }}!', "}}!"),
        (r"{{ 'it\'s }}' }}", "it's }}"),
        ({r"\{{a}}": r"\{{ b }} {{ text }} }}"}, {"{{a}}": "{{ b }} a }}"}),
        ({"a": "{{? nothing }}", "b": "x{{? nothing }}", "{{? nothing }}": "{{ nothing }}"}, {}),
        (["{{? nothing }}", "{{ nothing }}{{? nothing }}"], []),
        (["{{? `false` }}", "{{? '' }}", "{{? `[]` }}"], [False, "", []]),
        ("{{? nothing }}", None),
    ],
)
def test_result(tree, result):
    assert repr(render(tree, VALUES)) == repr(result)


@pytest.mark.parametrize(
    ("tree", "message"),
    [
        ({"a": "{{ nothing }}"}, "{{ nothing }} gave null"),
        ("a{{ nothing }}", "gave null"),
        ("a{{ list }}", "to_json or join"),
        ({"{{ list }}": 1}, "to_json or join"),
        ({"a": 1, "{{ text }}": 2}, "same as an earlier key"),
        ({"{{ text }}": 1, "a": 2}, "same as an earlier key"),
    ],
)
def test_failure_says_why(tree, message):
    with pytest.raises(EvaluationError) as caught:
        render(tree, VALUES)
    assert message in str(caught.value)


@given(st.lists(st.sampled_from(["{{", "}}", "{{ a }}", "\\", "?", "\n", "a: b"])).map("".join))
def test_text_from_an_object_stays_text(text):
    tree = {"{{ a }}": ["{{ a }}", "<{{ a }}>"]}
    assert render(tree, {"a": text}) == {text: [text, f"<{text}>"]}


@given(st.text("{}\\? a"))
def test_any_text_can_be_escaped(text):
    assert render(text.replace("{{", "\\{{"), {}) == text


def test_escape_applies_only_to_placeholders_inside_longer_strings():
    tree = ["{{ text }}", "x/{{ text }}/{{ n }}", {"{{ text }}": 1}]
    assert render(tree, VALUES, escape="<{}>".format) == ["a", "x/<a>/<3>", {"a": 1}]


def test_nullable_lets_only_a_lone_placeholder_give_null():
    assert render({"a": "{{ nothing }}", "b": "{{? nothing }}"}, VALUES, nullable=True) == {
        "a": None
    }
    with pytest.raises(EvaluationError):
        render("a{{ nothing }}", VALUES, nullable=True)


@pytest.mark.parametrize(
    ("tree", "value"),
    [
        ("{{ a }}", {"hunter2": None}),
        ("{{ a }}", [[None]]),
        ("{{ a }}", [{"b": {"$patch": "hunter2"}}]),
        ("{{ a }}", {"$retainKeys": []}),
        ({"{{ a }}": 1}, "$setElementOrder/hunter2"),
        ({"${{ a }}": 1}, "deleteFromPrimitiveList/hunter2"),
        ({"$patch": "{{ a }}"}, "delete"),
    ],
)
def test_an_object_cannot_steer_a_patch(tree, value):
    assert render(tree, {"a": value})
    with pytest.raises(EvaluationError, match=r"null inside|patch directive") as caught:
        render(tree, {"a": value}, patch=True)
    assert "hunter2" not in str(caught.value)


def test_the_author_may_write_nulls_and_directives_in_a_patch():
    tree = {"a": None, "b": [{"$patch": "delete", "name": "{{ a }}"}]}
    expected = {"a": None, "b": [{"$patch": "delete", "name": "$patch"}]}
    assert render(tree, {"a": "$patch"}, patch=True) == expected


def test_each_result_is_fresh():
    value = {"inner": [1]}
    template = compile_template({"fixed": [[]], "filled": "{{ a }}"}, ["a"])
    first = template.render(lambda _: value)
    first["fixed"][0].append(2)
    first["filled"]["inner"].append(2)
    assert template.render(lambda _: value) == {"fixed": [[]], "filled": {"inner": [1]}}


def test_a_value_too_deep_to_copy_is_an_error():
    value = []
    for _ in range(5000):
        value = [value]
    with pytest.raises(EvaluationError, match="nested more than"):
        render("{{ a }}", {"a": value})


def test_every_mistake_is_found_with_its_place():
    tree = {"a": [1, "{{ b }} {{ }}"], "{{ a": "{{ 'a }}", "c": "{{workflow.name}}"}
    errors = template_errors(tree, ["object"])
    assert [error.path for error in errors] == [("a", 1), ("a", 1), ("{{ a",), ("{{ a",), ("c",)]
    assert "\\{{" in errors[-1].fix
    with pytest.raises(LanguageError, match="unknown name b") as caught:
        compile_template(tree, ["object"])
    assert caught.value.path == ("a", 1)


def test_parts_are_templates():
    tree = {"a": [r"\{{", {"{{ x }}": "{{ y }}"}], "b": None}
    template = compile_template(tree, ["x", "y"])
    assert template.source == tree
    assert [expression.source for expression in template.expressions] == ["x", "y"]
    assert template.part("a", 0).is_literal and not template.part("a").is_literal
    assert template.part("a", 1, "{{ x }}") == compile_template("{{ y }}", ["y"])
    assert template.part("b").source is None
    assert template.part("a", 2) is template.part("b", "c") is template.part("c") is None


def test_templates_are_equal_by_source():
    one, same, true = (compile_template({"a": value}, []) for value in (1, 1, True))
    assert {one, same} == {one} != {true}


@pytest.mark.parametrize(
    ("text", "has", "alone"),
    [
        ("{{? {a: {b: c}} }}", True, True),
        ("{{ a }}{{ b }}", True, False),
        ("{{ a }} ", True, False),
        ("{{ a", True, False),
        (r"\{{ a }}", False, False),
        ("", False, False),
    ],
)
def test_recognising_placeholders(text, has, alone):
    assert (has_placeholder(text), is_placeholder(text)) == (has, alone)
