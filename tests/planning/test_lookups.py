import pytest

from tests.support.cluster import pod
from tests.support.plans import failure, load_error, plan, rule_of, scope_of

TEXT = "object.metadata.annotations.text"


def listing(key, selector):
    selector = selector.replace("TEXT", TEXT)
    return f"""
    context: {{found: {{list: {{resource: pods, {key}: {selector}}}}}}}
    triggers: {{delete: {{}}, forEach: found, target: item}}
    """


def web(text):
    return pod("web", "shop", annotations={"text": text})


@pytest.mark.parametrize(
    ("key", "selector", "text"),
    [
        ("labels", '{app: "{{? TEXT }}"}', None),
        ("labels", '{"{{? TEXT }}": web}', None),
        ("labels", '"app={{? TEXT }}"', None),
        ("labels", '"app={{ TEXT }}"', ""),
        ("labels", '"{{? TEXT }}"', None),
        ("labels", '"{{ parse_json(TEXT) }}"', "{}"),
        ("labels", '"{{ TEXT }}"', ""),
        ("fields", '"spec.nodeName={{? TEXT }}"', None),
        ("fields", '"spec.nodeName={{ TEXT }}"', ""),
    ],
)
def test_a_selector_that_comes_out_empty_is_refused(key, selector, text):
    assert failure(plan(listing(key, selector), web(text))).startswith("context.found: ")


@pytest.mark.parametrize("selector", ['"app={{ TEXT }}"', '{app: "{{ TEXT }}"}', '"{{ TEXT }}"'])
@pytest.mark.parametrize("text", ["a,b", "app!=x", "=x", "x) ,y in (z", "a b", "x\n"])
def test_text_cannot_become_label_syntax(selector, text):
    message = failure(plan(listing("labels", selector), web(text)))
    assert "label" in message
    assert text not in message


@pytest.mark.parametrize(
    ("key", "selector", "text", "sent"),
    [
        ("labels", '"country={{ TEXT }}"', "in", "country=in"),
        ("labels", '"app in (a, {{ TEXT }})"', "b", "app in (a,b)"),
        ("labels", '"!{{ TEXT }}"', "example.com/a", "!example.com/a"),
        ("labels", '"{{ parse_json(TEXT) }}"', '{"b": "", "a": "x"}', "a=x,b="),
        ("fields", '"metadata.name={{ TEXT }}"', "a,b!=c\\", r"metadata.name=a\,b!\=c\\"),
    ],
)
def test_text_fills_its_place_in_a_selector(key, selector, text, sent):
    query = scope_of(rule_of(listing(key, selector)), web(text)).query("found")
    assert getattr(query, key) == sent


@pytest.mark.parametrize(
    ("key", "selector", "said"),
    [
        ("labels", '"app {{ TEXT }} (a)"', "not a label selector"),
        ("labels", '"app={{ TEXT }},"', "empty term"),
        ("fields", '"{{ TEXT }}"', "only a value"),
        ("fields", '"{{ TEXT }}=a"', "only a value"),
        ("fields", '"a=b,spec.nodeName{{ TEXT }}=a"', "only a value"),
        ("fields", '"spec.nodeName ={{ TEXT }}"', "a space before"),
    ],
)
def test_a_selector_whose_syntax_depends_on_a_placeholder_does_not_load(key, selector, said):
    assert said in load_error(listing(key, selector))


def listed_in(namespaces):
    rule = rule_of(f"""
    context: {{found: {{list: {{resource: pods, namespaces: {namespaces}}}}}}}
    triggers: {{log: hello}}
    """)
    others = [pod("p", name) for name in ("team-b", "ops", "team-a")]
    found = scope_of(rule, web("x"), *others).get("found")
    return [each["metadata"]["namespace"] for each in found]


def test_a_list_covers_its_namespaces_in_order():
    assert listed_in("[team-b, ops, team-b, empty]") == ["ops", "team-b"]
    assert listed_in("[team-*, shop]") == ["shop", "team-a", "team-b"]
    assert listed_in("ops") == ["ops"]


def test_a_list_takes_its_namespaces_from_one_key_and_no_placeholder():
    assert "both `namespace` and `namespaces`" in load_error(
        listing("namespace: a, namespaces", "b")
    )
    for written in ('"{{ TEXT }}"', '[a, "{{ TEXT }}"]'):
        assert "cannot come from a template" in load_error(listing("namespaces", written))
