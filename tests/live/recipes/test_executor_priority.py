import pytest

from tests.support.cluster import pod, priority_class
from tests.support.faults import Before
from tests.support.recipes import (
    application,
    firing_record,
    install_spark_operator,
    set_labels,
    set_status,
    submitted,
    warnings,
)

MODE = "eventrules.io/recycle-executors"
QUICKLY = {"per: 3s": "per: 10ms"}


@pytest.fixture(autouse=True)
def classes(cluster):
    install_spark_operator(cluster)
    for value, name in enumerate(["low", "high"]):
        cluster.create(priority_class(name, value))


@pytest.fixture
def app(cluster, namespace):
    def app(name, mode, priority="high", state="RUNNING"):
        labels = {MODE: mode} if mode else {}
        manifest = application(name, namespace, labels, executor={"priorityClassName": priority})
        return set_status(cluster, cluster.create(manifest), submitted(state))

    return app


@pytest.fixture
def executor(cluster, namespace):
    def executor(name, app="etl", priority="low", phase=None, role="executor", run="current"):
        """With a phase, it is bound to a node."""
        labels = {
            "spark-role": role,
            "sparkoperator.k8s.io/app-name": app,
            "sparkoperator.k8s.io/submission-id": run,
        }
        spec = {"priorityClassName": priority, **({"nodeName": "n1"} if phase else {})}
        created = cluster.create(pod(name, namespace, labels, **spec))
        return set_status(cluster, created, {"phase": phase}) if phase else created

    return executor


def change_class(cluster, app, name):
    return cluster.patch(app, {"spec": {"executor": {"priorityClassName": name}}})


def alive(cluster, namespace):
    pods = (each["metadata"] for each in cluster.list("v1", "Pod", namespace))
    return {each["name"] for each in pods if "deletionTimestamp" not in each}


def test_pending_deletes_the_unbound_and_all_evicts_the_rest(
    cluster, namespace, recipe, app, executor
):
    etl = app("etl", "pending")
    executor("waiting")
    executor("starting", phase="Pending")
    executor("running", phase="Running")
    executor("right-class", priority="high")
    executor("driver", role="driver")
    executor("earlier-run", run="earlier")
    executor("other-app", app="other")
    executor("finished", phase="Failed")
    kept = {"right-class", "driver", "earlier-run", "other-app", "finished"}
    rule = recipe("executor-priority", QUICKLY)

    assert rule.once().names(trigger="delete") == ["waiting"]
    assert alive(cluster, namespace) == kept | {"starting", "running"}

    set_labels(cluster, etl, {MODE: "all"})
    assert rule.once().names(trigger="evict") == ["running", "starting"]
    assert alive(cluster, namespace) == kept
    assert cluster.get(etl)["spec"] == etl["spec"]


def test_refusals_remove_nothing(cluster, namespace, recipe, app, executor):
    causes = {
        "no-class": (app("no-class", "all", priority="absent"), "no PriorityClass absent"),
        "bad-mode": (app("bad-mode", "yes"), "must be pending or all, not 'yes'"),
        "not-running": (app("not-running", "all", state="SUBMITTED"), None),
        "unlabelled": (app("unlabelled", None), None),
    }
    for name in causes:
        executor(name, app=name)
    recipe("executor-priority").once()
    assert alive(cluster, namespace) == set(causes)
    for refused, cause in causes.values():
        said = warnings(cluster, refused)
        assert [cause in message for message in said] == ([True] if cause else []), said


def test_wrong_replacements_start_no_loop(cluster, namespace, recipe, app, executor):
    """As with the operator's webhook off: whatever the class, new executors are `low`."""
    rule = recipe("executor-priority")
    engine = rule.start()
    etl = app("etl", "all", priority="low")
    first = engine.wait_for(lambda: firing_record(cluster, etl, "executor-priority"))
    executor("first")
    change_class(cluster, etl, "high")
    engine.wait_for(lambda: firing_record(cluster, etl, "executor-priority") != first)
    executor("replacement")
    set_status(cluster, etl, {"executorState": {"replacement": "PENDING"}})
    later = app("later", "all")
    engine.wait_for(lambda: firing_record(cluster, later, "executor-priority"))
    assert engine.stop().names(trigger="delete") == ["first"]
    assert rule.once().actions() == []
    assert alive(cluster, namespace) == {"replacement"}


def test_a_class_that_is_taken_away_and_put_back_is_a_change(cluster, recipe, app, executor):
    etl = app("etl", "pending")
    rule = recipe("executor-priority", QUICKLY)
    rule.once()
    change_class(cluster, etl, None)
    executor("classless", priority=None)
    executor("earlier", priority="high")
    assert rule.once().actions(trigger="delete") == []
    change_class(cluster, etl, "high")
    assert rule.once().names(trigger="delete") == ["classless"]


def test_it_acts_on_a_change_during_downtime_and_not_before(cluster, recipe, app, executor):
    etl = app("etl", "pending", priority="low")
    rule = recipe("executor-priority", QUICKLY)
    rule.once()
    executor("born-wrong", priority="high")
    executor("outdated", priority="low")
    assert rule.once().actions() == []
    change_class(cluster, etl, "high")
    assert rule.once().names(trigger="delete") == ["outdated"]


def test_a_disruption_budget_holds_an_eviction_back(
    cluster, namespace, recipe, proxy, app, executor
):
    app("etl", "all")
    running = executor("running", phase="Running")
    set_status(cluster, running, {"conditions": [{"type": "Ready", "status": "True"}]})
    budget = cluster.create(
        {
            "apiVersion": "policy/v1",
            "kind": "PodDisruptionBudget",
            "metadata": {"name": "executors", "namespace": namespace},
            "spec": {"minAvailable": 1, "selector": {"matchLabels": {"spark-role": "executor"}}},
        }
    )
    set_status(cluster, budget, {"observedGeneration": 1, "disruptionsAllowed": 0})
    engine = recipe("executor-priority", QUICKLY).start()
    engine.wait_for(lambda: any(each.status == 429 for each in proxy.writes("/eviction")))
    assert alive(cluster, namespace) == {"running"}
    cluster.delete(budget)
    engine.wait_for_actions(trigger="evict")
    assert alive(cluster, namespace) == set()


def test_a_change_that_is_undone_during_its_round_gets_a_round_too(
    cluster, namespace, recipe, proxy, app, executor
):
    def undo():
        executor("replacement", priority="high")
        change_class(cluster, etl, "low")

    etl = app("etl", "pending", priority="low")
    executor("first")
    executor("second")
    engine = recipe("executor-priority", {"per: 3s": "per: 1s"}).start()
    engine.wait_for(lambda: firing_record(cluster, etl, "executor-priority"))
    proxy.inject(Before(undo), "DELETE")
    change_class(cluster, etl, "high")
    engine.wait_for(lambda: "replacement" in engine.names(trigger="delete"))
