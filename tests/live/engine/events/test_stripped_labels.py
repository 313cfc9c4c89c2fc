"""A new list is no restore: it does not make a rule forget a label that someone removed."""

from tests.support.engine import Process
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


def test_explain_says_why_a_stripped_label_fires_nothing(engines, cluster, namespace, maps):
    maps.create("a")
    rules = engines.write(rule(STAMP))
    engine = engines.start(rules)
    engine.wait_for_actions()
    maps.patch("a", {"metadata": {"labels": None}, "data": None})
    engine.wait_for_log("the idempotency label was removed")

    where = ["--object", "configmap/a", "-n", namespace, "--kubeconfig", cluster.kubeconfig]
    explained = Process("explain", rules, *where).wait().stdout
    assert "r on ADD fires\n" in explained
    assert "A running engine remembers what it has fired. Renaming the rule fires it" in explained

    assert maps.data("a") == {}
    engines.write(rule(STAMP, name="renamed"), rules.name)
    engine.wait_for_actions(rule="renamed")
    assert engine.names(rule="r") == ["a"]
