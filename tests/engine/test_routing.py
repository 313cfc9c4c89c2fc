from datetime import UTC, datetime

from hypothesis import given
from hypothesis import strategies as st

from eventrules.cluster.snapshot import Snapshot
from eventrules.engine.routing import Holders, Routes
from eventrules.engine.watches import share_watches
from eventrules.kube.catalog import builtin_catalog
from eventrules.language.rules.loader import parse_rules
from eventrules.planning.matcher import Matcher
from eventrules.planning.triggers import SYNTAX
from tests.support.engine_rules import LOG_VALUE, STAMP, rule

MAPS = builtin_catalog().resolve("configmaps")


class Bound:
    def __init__(self, trigger=STAMP, namespace="one", **keys):
        text = rule(trigger, **keys).replace("$NS", namespace)
        self.matcher = Matcher(parse_rules(text, "r", SYNTAX)[0], MAPS, datetime.now(UTC))
        self.coverages = self.matcher.coverages


SELECTORS = ["k", "!k", "k=a", "k!=a", "k=", "k in (a,b)", "k notin (a),j", "j=a,k=b", "k>1"]
FILTERS = [{}, {"prefix": "a"}, {"prefix": ["ab", "b"]}, *({"labels": s} for s in SELECTORS)]
RULES = [Bound(filter=each, namespace=ns) for each in FILTERS for ns in ("one", "two")]


@given(
    st.text("ab", min_size=1, max_size=3),
    st.sampled_from(["one", "two", "three"]),
    st.dictionaries(st.sampled_from("jk"), st.sampled_from(["", "a", "b", "2"])),
)
def test_no_rule_that_could_match_is_passed_over(name, namespace, labels):
    body = {"metadata": {"name": name, "namespace": namespace, "labels": labels}}
    candidates = Routes(RULES, Holders()).candidates(Snapshot.of_body(body, MAPS))
    for each in RULES:
        if each.matcher.admits_name(namespace, name) and each.matcher.admits_labels(labels):
            assert each in candidates


def selectors(*rules):
    [selection] = share_watches(rules)
    return selection.labels, selection.fields


def test_the_server_filters_by_what_all_rules_have_in_common():
    first = Bound(filter={"labels": "a=1,b=2", "fields": "metadata.name=x,data.k=v"})
    second = Bound(filter={"labels": "a=1"})
    assert selectors(first) == ("a=1,b=2", "metadata.name=x")
    assert selectors(first, second) == ("a=1", "")


def test_the_server_does_not_filter_where_leaving_would_pass_for_a_deletion():
    for keys in ({"events": "DELETE"}, {"events": "UPDATE"}, {"trigger": LOG_VALUE}):
        assert selectors(Bound(filter={"labels": "a=1"}, **keys)) == ("", "")


def test_a_rule_on_one_namespace_does_not_widen_a_cluster_wide_watch():
    wide = Bound(namespace="*", filter={"labels": "a=1"})
    rider, other = Bound(filter={"labels": "a=1,b=2"}), Bound()
    watches = {(s.namespace, s.labels): r for s, r in share_watches([wide, rider, other]).items()}
    assert watches == {("", "a=1"): (wide, rider), ("one", ""): (other,)}
