"""A new list is no restore: it does not make a rule forget a label that someone removed."""

from tests.support.engine_rules import STAMP, rule
from tests.support.faults import Expire
from tests.support.operations import LISTEN, Listener


def test_a_label_that_a_new_list_finds_stripped_is_not_fought_over(engines, maps, proxy):
    maps.create("a")
    engine = engines.start(rule(STAMP), *LISTEN)
    engine.wait_for_actions()
    proxy.pause_watches()
    maps.patch("a", {"metadata": {"labels": None}, "data": None})
    maps.create("later")
    proxy.inject(Expire(), watch=True)
    proxy.cut_watches()
    proxy.resume_watches()
    engine.wait_for(lambda: "later" in engine.names())
    Listener(engine).wait_for("queue_depth", 0, rule="r")
    assert (engine.stop().names(), maps.labels("a")) == (["a", "later"], {})
