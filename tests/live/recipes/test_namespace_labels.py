from tests.support.cluster import pod
from tests.support.recipes import namespace_named, set_labels

OPT_IN = {"eventrules.io/label-pods": "true"}


def inherited(team):
    return {"app": "web", "team": team, "eventrules.io/inherits-team": "true"}


def test_pods_follow_their_namespace_and_keep_a_label_of_their_own(cluster, recipe):
    shop, other = (cluster.new_namespace(labels={"team": "sales"}) for _ in range(2))
    pods = [cluster.create(pod("early", shop, {"app": "web"}, nodeName="n1"))]
    untouched = [
        cluster.create(pod("own", shop, {"team": "own"}, nodeName="n1")),
        cluster.create(pod("same", shop, {"team": "sales"}, nodeName="n1")),
        cluster.create(pod("elsewhere", other, nodeName="n1")),
    ]
    rule = recipe("namespace-labels")
    engine = rule.start()

    def wait_until_all_have(labels):
        engine.wait_for(lambda: all(cluster.get(p)["metadata"]["labels"] == labels for p in pods))

    set_labels(cluster, namespace_named(shop), OPT_IN)
    pods.append(cluster.create(pod("late", shop, {"app": "web"}, nodeName="n1")))
    wait_until_all_have(inherited("sales"))
    set_labels(cluster, pods[0], {"team": None})
    wait_until_all_have(inherited("sales"))
    for change, labels in [
        ({"team": "support"}, inherited("support")),
        ({"team": None}, {"app": "web"}),
        ({"team": "support"}, inherited("support")),
        (dict.fromkeys(OPT_IN), {"app": "web"}),
    ]:
        set_labels(cluster, namespace_named(shop), change)
        wait_until_all_have(labels)
    engine.stop()
    assert rule.once().actions() == []
    assert [cluster.get(each) for each in untouched] == untouched
