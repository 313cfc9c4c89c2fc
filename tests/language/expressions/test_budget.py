"""No evaluation runs long, whatever the object holds."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eventrules.language.errors import EvaluationError
from eventrules.language.expressions.budget import MAX_STEPS, Budget
from eventrules.language.values import equal
from tests.support.expressions import evaluate

NAMES = [f"name-{number}" for number in range(2000)]
VALUES = {
    "names": NAMES,
    "copy": list(NAMES),
    "numbers": list(range(2000)),
    "blanks": [[]] * 2000,
    "table": dict.fromkeys(NAMES, "v"),
    "deep": [{"entries": NAMES}],
    "text": "a" * 200_000,
    "twin": "".join(["a"] * 200_000),
    "line": "a" * 300,
    "pair": ["x", "y"],
}
DOUBLED = "pair" + " | [@, @]" * 60
OVER = r"takes more than 10,000,000 steps; .* intersection"


@pytest.fixture
def small_budget(monkeypatch):
    monkeypatch.setattr(Budget, "_steps_left", MAX_STEPS // 50)


@pytest.mark.usefixtures("small_budget")
@pytest.mark.parametrize(
    "work",
    [
        *["$.names[?@ == 'x']", "$.names[*]", "map(&@, $.names)", "$.blanks[]", "$.table.*"],
        *["contains($.names, 'x')", "contains($.numbers, `-1`)", "contains($.text, 'x')"],
        *["sort($.names)", "sort_by($.names, &@)", "max($.numbers)", "keys($.table)"],
        *["unique($.deep)", "difference($.pair, $.deep)", "merge_all([$.table])"],
        *["$.names == $.copy", "$.text == $.twin", "$.text < $.twin"],
        *["join('', $.names)", "to_upper($.text)", "split($.text, 'b')", "trim($.line, $.line)"],
        *["to_json($.deep)", "hash($.deep)", "label_match($.table, `{}`)"],
        *["regex_match('b', $.text)", "regex_replace_all('a', $.line, '')"],
        *["parse_yaml($.line)", "parse_yaml('[&a [1,2,3,4,5,6], *a, *a]')"],
        pytest.param(f"[`{[0] * 100}`]", id="a long literal"),
    ],
)
def test_work_that_fits_once_is_stopped_in_a_loop(work):
    evaluate(f"names[:1].[{work}]", **VALUES)
    with pytest.raises(EvaluationError, match=OVER):
        evaluate(f"names[:1000].[{work}]", **VALUES)


@pytest.mark.parametrize(
    "source",
    [
        f"({DOUBLED}) == ({DOUBLED})",
        f"contains([{DOUBLED}], {DOUBLED})",
        f"{DOUBLED} | {'[*]' * 40}",
        "regex_replace_all('a.*b|a', text, '')",
    ],
    ids=["compared", "searched", "projected", "each match scans the rest"],
)
def test_work_that_explodes_is_stopped(source):
    with pytest.raises(EvaluationError, match=OVER):
        evaluate(source, **VALUES)


def test_a_search_that_could_not_be_stopped_does_not_begin():
    with pytest.raises(EvaluationError, match="could take too long; shorten the text"):
        evaluate("regex_match('a[ab]{1000}c', text)", text="ab" * 200_000)


def test_each_evaluation_has_the_whole_budget():
    for _ in range(2):
        assert evaluate("a[?contains($.a, 'y')]", a=["x"] * 6000) == []
    with pytest.raises(EvaluationError, match=OVER):
        evaluate("a[?contains($.a, 'y')]", a=["x"] * 8000)


def test_the_searches_of_the_secret_copy_recipe_fit_a_large_cluster():
    names = [f"team-namespace-{number}" for number in range(5000)]
    assert evaluate("all[?contains($.all, @)]", all=names) == names
    chosen = evaluate("all[?intersection($.named, [@, '*'])]", all=names, named=names[:500])
    assert chosen == names[:500]


@pytest.mark.parametrize(
    ("source", "share"),
    [
        ("sort_by(pods, &metadata.name)", 0.05),
        ("values(group_by(pods, &metadata.name))", 0.05),
        ("pods[?status.phase == 'Running' && metadata.name != 'x' && !(spec.nodeName)]", 0.05),
        ("pods[?regex_match('^pod-[0-9]+$', metadata.name)]", 0.15),
        ("intersection(pods[].metadata.name, pods[].metadata.name)", 0.1),
    ],
)
def test_linear_work_on_10_000_pods_takes_a_small_share(monkeypatch, source, share):
    monkeypatch.setattr(Budget, "_steps_left", MAX_STEPS * share)
    status = {"phase": "Running"}
    pods = [{"metadata": {"name": f"pod-{n}"}, "status": status} for n in range(10_000)]
    assert len(evaluate(source, pods=pods)) == 10_000


JSON = st.recursive(
    st.sampled_from([None, True, False, 0, 1, 1.0, "", "1"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=3,
)


@given(JSON, JSON)
def test_counting_does_not_change_what_is_equal(left, right):
    assert Budget().equal(left, right) is equal(left, right)
