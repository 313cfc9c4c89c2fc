"""A filter sees in an object's outline exactly what it sees in the whole object."""

from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eventrules.cluster.snapshot import OutlineDecoder, Snapshot
from eventrules.kube.catalog import builtin_catalog
from eventrules.kube.objects import Located
from eventrules.language.rules.loader import parse_rules
from eventrules.planning.matcher import Matcher
from eventrules.planning.triggers import SYNTAX
from tests.support.engine_rules import STAMP, rule

PODS = builtin_catalog().resolve("pods")
KEYS = ["a", "b", "nodeName", 'q"', "é"]
CONDITIONS = [
    "object.spec.a",
    "object.spec.a.b.a.b.a == 'x'",
    "object.spec.a.b || length(object.spec.a || '') > `1`",
    "object.spec.a[0].b",
    "object.spec.a[?b == $.object.spec.b]",
    "object.spec.*.a",
    "object.spec | a | b",
    "object.spec.[a, b][?@]",
    "{x: object.spec}.x.b",
    "contains(to_json(object), 'x')",
    'object.spec."q\\"" || object.spec."é"',
    'object.spec."é".a',
    "object.kind == 'Pod' && !(object.spec.b)",
]
FILTERS = [
    *({"when": text} for text in CONDITIONS),
    {"fields": "spec.host=x"},
    {"fields": "spec.a.b!="},
    {"createdAfter": "2020-01-01T00:00:00Z"},
]
VALUES = st.recursive(
    st.sampled_from(["x", "", None, 1]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner),
    max_leaves=8,
)
TIMES = st.dictionaries(
    st.sampled_from(["creationTimestamp", "deletionTimestamp"]), st.just("2019-01-01T00:00:00Z")
)


@pytest.mark.parametrize("keys", FILTERS, ids=str)
def test_the_outline_gives_the_same_answer(keys):
    [parsed] = parse_rules(rule(STAMP, filter=keys).replace("$NS", "a"), "r", SYNTAX)
    matcher = Matcher(parsed, PODS, datetime.now(UTC))
    decoder = OutlineDecoder(matcher.keys_read)

    @given(st.dictionaries(st.sampled_from(KEYS), VALUES, min_size=3) | VALUES, TIMES)
    def check(spec, times):
        snapshot = Snapshot.of_body({"metadata": {"name": "n", **times}, "spec": spec}, PODS)
        whole, outline = (
            matcher.admits_body(Located(PODS, body))
            for body in (snapshot.body(), snapshot.outline(decoder))
        )
        assert outline == whole

    check()


def test_the_rest_is_left_out():
    body = {"metadata": {"name": "n"}, "spec": {"a": {"b": 1}, "c": 2}, "status": {}}
    outline = Snapshot.of_body(body, PODS).outline(OutlineDecoder([("spec", "a")]))
    assert outline == {"apiVersion": "v1", "kind": "Pod", "spec": {"a": {"b": 1}}}
