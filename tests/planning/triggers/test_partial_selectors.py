"""A selector that has lost a part selects more, so no removal may rest on it."""

import pytest

from tests.support.cluster import pod
from tests.support.plans import effects, failure, plan_rule
from tests.support.reviews import MARK, rule, warnings

APP = "object.metadata.labels.app"
MAYBE = "{{? " + APP + " }}"
OPTIONAL = {"tier": "batch", "app": MAYBE}
DELETE_EACH = {"forEach": "found", "target": "item", "delete": {}}
PODS = [pod(app, "shop", {"tier": "batch", "app": app}) for app in ("shop", "web")]
LABELLED = pod("lead", "shop", {"app": "shop", "tier": "batch"})
UNLABELLED = pod("lead", "shop", {"tier": "batch"})


def listing(**keys):
    return {"list": {"resource": "pods", **keys}}


CONTEXTS = {
    "value": {"found": listing(labels=OPTIONAL)},
    "key": {"found": listing(labels={"tier": "batch", f"{{{{? {APP} && 'app' }}}}": "shop"})},
    "namespace": {"found": listing(labels="app=shop", namespace=MAYBE)},
    "map in a value": {"wanted": {"value": OPTIONAL}, "found": listing(labels="{{ wanted }}")},
    "compact": {"found": listing(labels=f"{{{{ compact({{tier: 'batch', app: {APP}}}) }}}}")},
    "pick": {"found": listing(labels="{{ pick(object.metadata.labels, ['tier', 'app']) }}")},
    "pipe": {"found": listing(labels="{{ object.metadata.labels | pick(@, ['tier', 'app']) }}")},
    "through a value": {"all": listing(labels=OPTIONAL), "found": {"value": "{{ all[?spec] }}"}},
    "through a lookup": {
        "all": listing(labels=OPTIONAL),
        "found": {"get": {"resource": "pods", "name": "{{ all[-1].metadata.name }}"}},
    },
}


def assert_refused(planned):
    assert planned.steps == []
    assert planned.reports
    assert all("lost a part" in report.message for report in planned.reports)


@pytest.mark.parametrize("context", CONTEXTS.values(), ids=CONTEXTS)
def test_a_selector_that_lost_a_part_feeds_no_removal(context):
    removing = rule(DELETE_EACH, context=context)
    assert_refused(plan_rule(removing, UNLABELLED, *PODS))
    removed = {write.name for write in effects(plan_rule(removing, LABELLED, *PODS))}
    assert removed - {"lead"} == {"shop"}


@pytest.mark.parametrize(
    ("trigger", "keys"),
    [
        ({"target": "found[-1]", "evict": {}}, {}),
        ({"when": "found", "delete": {}}, {}),
        ({"delete": {}}, {"filter": {"when": "found"}}),
        ({"delete": {}}, {"checks": [{"that": "found", "message": "none"}]}),
    ],
)
def test_nor_does_it_decide_on_one(trigger, keys):
    assert_refused(plan_rule(rule(trigger, context=CONTEXTS["value"], **keys), UNLABELLED, *PODS))


@pytest.mark.parametrize(
    "selector",
    [{"labels": f"{{{{ {{tier: 'batch', app: {APP}}} }}}}"}, {"fields": f"a=b,c={MAYBE}"}],
)
def test_a_null_that_cannot_be_left_out_fails_the_lookup(selector):
    planned = plan_rule(rule(DELETE_EACH, context={"found": listing(**selector)}), UNLABELLED)
    assert [report.outcome for report in planned.reports] == ["failed"]


def test_other_triggers_may_use_it_and_a_when_can_skip_the_removal():
    mark = {"forEach": "found", "target": "item", **MARK}
    guarded = rule(mark, {**DELETE_EACH, "when": APP}, context=CONTEXTS["value"])
    assert [w.method for w in effects(plan_rule(guarded, UNLABELLED, *PODS))] == ["PATCH"] * 3


def test_an_optional_part_of_a_value_that_selects_nothing_is_no_loss():
    context = {
        "settings": {"value": {"app": "web", "note": MAYBE}},
        "found": listing(labels={"app": "{{ settings.app }}"}),
    }
    [write] = effects(plan_rule(rule(DELETE_EACH, context=context), UNLABELLED, *PODS))
    assert write.name == "web"


PICKED = "pick($.object.metadata.labels, ['tier', 'app'])"
MATCHING = "all[?label_match($.sel, metadata.labels)]"
SHOP = "all[?metadata.name == 'shop']"
MATCHES = {
    "value": (OPTIONAL, MATCHING),
    "matchLabels": ({"matchLabels": OPTIONAL}, MATCHING),
    "pick in a value": (f"{{{{ {PICKED} }}}}", MATCHING),
    "pick": ({}, MATCHING.replace("$.sel", PICKED)),
    "compact": ({}, MATCHING.replace("$.sel", f"compact({{tier: 'batch', app: $.{APP}}})")),
    "merge": (OPTIONAL, MATCHING.replace("$.sel", "merge($.sel, {tier: 'batch'})")),
    "its keys": (OPTIONAL, "all[?pick(metadata.labels, keys($.sel)) == $.sel]"),
    "entry": ([OPTIONAL], "sel[?label_match(@, {tier: 'batch', app: 'shop'})] && " + SHOP),
    "pick of an entry": (
        {},
        "[object][?label_match(pick(metadata.labels, ['app']), {app: 'shop'})] && " + SHOP,
    ),
}


def matching(selector, for_each, **context):
    context = {"sel": {"value": selector}, "all": listing(), **context}
    return rule({**DELETE_EACH, "forEach": for_each}, within="shop", context=context)


@pytest.mark.parametrize("in_a_value", [False, True])
@pytest.mark.parametrize(("selector", "chosen"), MATCHES.values(), ids=MATCHES)
def test_nor_does_one_that_an_expression_matches_with(selector, chosen, in_a_value):
    found = {"value": f"{{{{ {chosen} }}}}"}
    removing = matching(selector, "found" if in_a_value else chosen, found=found)
    assert_refused(plan_rule(removing, UNLABELLED, *PODS))
    removed = {write.name for write in effects(plan_rule(removing, LABELLED, *PODS))}
    assert removed - {"lead"} == {"shop"}


def test_the_labels_that_a_selector_is_matched_against_may_lack_a_key():
    chosen = "all[?label_match($.sel, pick(metadata.labels, ['app', 'absent']))]"
    [write] = effects(plan_rule(matching({"app": "web"}, chosen), UNLABELLED, *PODS))
    assert write.name == "web"


def test_check_warns_of_an_optional_part_in_a_selector_for_label_match():
    [warning] = warnings(matching(OPTIONAL, MATCHING))
    assert "if this is left out it selects more" in warning


def test_null_match_labels_select_nothing_for_a_removal():
    chosen = "all[?label_match({matchLabels: $.object.spec.selector}, metadata.labels)]"
    assert "would select everything" in failure(plan_rule(matching({}, chosen), UNLABELLED, *PODS))
