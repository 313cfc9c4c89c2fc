from eventrules.cluster.snapshot import Snapshot
from eventrules.kube.catalog import builtin_catalog
from eventrules.planning.events.state import ObjectState
from eventrules.planning.matcher import Matcher
from tests.support.cluster import pod
from tests.support.plans import NOW, rule_of, stored

PODS = builtin_catalog().resolve("pods")


def test_an_object_that_a_restore_brings_back_can_be_deleted_again():
    web = Snapshot.of_body(stored(pod("web", "shop")), PODS)
    matcher = Matcher(rule_of("triggers: {log: gone}", events="DELETE"), PODS, NOW)
    state = ObjectState(matcher, web.uid, web.namespace)
    state.leave_watch(web, has_selector=False)
    state.rewind()
    state.observe(web, listed=True)
    assert not state.is_due(NOW)
    state.leave_watch(web, has_selector=False)
    assert [due.event for due in state.due(NOW)] == ["DELETE"]


def test_a_restore_makes_sync_due_for_an_unchanged_object():
    web = Snapshot.of_body(stored(pod("web", "shop")), PODS)
    matcher = Matcher(rule_of("triggers: {log: seen}", events="SYNC"), PODS, NOW)
    state = ObjectState(matcher, web.uid, web.namespace)
    state.observe(web)
    state.end(state.due(NOW)[0], web, NOW)
    assert not state.is_due(NOW)
    state.rewind()
    state.observe(web, listed=True)
    assert [due.event for due in state.due(NOW)] == ["SYNC"]
