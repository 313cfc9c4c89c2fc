"""`delete` and `evict`."""

from tests.support.cluster import config_map, pod

AT_ONCE = "limit: {count: 100, per: 1s}"


def test_delete_acts_on_the_watched_object_or_on_targets(cluster, namespace, engines, proxy):
    plain, orphaning = (cluster.create(config_map(n, namespace)) for n in ("plain", "orphaning"))
    cluster.create(config_map("sweep", namespace))
    pods = {
        name: cluster.create(pod(name, namespace, {"app": name[:3]}, nodeName="n"))
        for name in ("etl-1", "etl-2", "etl-keep", "web-1", "stuck")
    }
    cluster.expect("DELETE", cluster.path(pods["stuck"]))
    run = engines.once(f"""
        name: plain
        watch: {{resource: configmaps, namespaces: $NS}}
        filter: {{prefix: plain}}
        triggers: [delete: {{}}, log: deleted, patch: {{data: {{too: late}}}}]
        ---
        name: orphaning
        watch: {{resource: configmaps, namespaces: $NS}}
        filter: {{prefix: orphaning}}
        {AT_ONCE}
        triggers: {{delete: {{propagationPolicy: Orphan}}}}
        ---
        name: sweep
        watch: {{resource: configmaps, namespaces: $NS}}
        filter: {{prefix: sweep}}
        {AT_ONCE}
        context:
          pods: {{list: {{resource: pods, labels: app=etl}}}}
          absent: {{get: {{resource: pods, name: absent}}}}
        triggers:
          - {{delete: {{}}, target: absent}}
          - forEach: pods
            when: item.metadata.name != 'etl-keep'
            target: item
            delete: {{gracePeriodSeconds: 77}}
        ---
        name: force
        watch: {{resource: pods, namespaces: $NS}}
        filter: {{prefix: stuck, terminating: true}}
        {AT_ONCE}
        triggers: {{delete: {{gracePeriodSeconds: 0}}}}
    """)
    assert run.status == 0
    assert [line["trigger"] for line in run.actions(rule="plain")] == ["delete", "log"]
    assert cluster.get(plain) is None
    [request] = proxy.writes("/configmaps/plain")
    assert request.json["propagationPolicy"] == "Background"
    assert cluster.get(orphaning)["metadata"]["finalizers"] == ["orphan"]
    for name in ("etl-1", "etl-2"):
        assert cluster.get(pods[name])["metadata"]["deletionGracePeriodSeconds"] == 77
    for name in ("etl-keep", "web-1"):
        assert cluster.get(pods[name]) == pods[name]
    assert (run.names(rule="force"), cluster.get(pods["stuck"])) == (["stuck"], None)


def test_evict_waits_for_the_disruption_budget(cluster, namespace, engines):
    ready = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
    guarded, free = (
        cluster.patch(
            cluster.create(pod(name, namespace, {"app": name}, nodeName="n")),
            {"status": ready},
            subresource="status",
        )
        for name in ("guarded", "free")
    )
    budget = cluster.create(
        {
            "apiVersion": "policy/v1",
            "kind": "PodDisruptionBudget",
            "metadata": {"name": "one", "namespace": namespace},
            "spec": {"minAvailable": 1, "selector": {"matchLabels": {"app": "guarded"}}},
        }
    )

    def allow(count):
        counts = {"currentHealthy": 1 + count, "desiredHealthy": 1, "expectedPods": 1 + count}
        status = {"observedGeneration": 1, "disruptionsAllowed": count, **counts}
        cluster.patch(budget, {"status": status}, subresource="status")

    allow(0)
    cluster.create(config_map("no-pod", namespace))
    rules = f"""
        name: drain
        watch: {{resource: pods, namespaces: $NS}}
        retry: {{attempts: 2, delay: 10ms, maxDelay: 100ms}}
        {AT_ONCE}
        triggers: {{evict: {{gracePeriodSeconds: 55}}}}
        ---
        name: no-pod
        watch: {{resource: configmaps, namespaces: $NS}}
        triggers: {{evict: {{}}}}
    """
    run = engines.start(rules)
    [blocked] = run.wait_for_actions(outcome="failed", rule="drain")
    assert "disruption budget" in blocked["message"]
    assert run.wait_for_actions()[0]["target"]["name"] == "free"
    assert cluster.get(free)["metadata"]["deletionGracePeriodSeconds"] == 55
    assert cluster.get(guarded) == guarded
    allow(1)
    run.wait_for_actions(2)
    assert cluster.get(guarded)["metadata"]["deletionGracePeriodSeconds"] == 55
    assert "only pods" in run.wait_for_actions(outcome="failed", rule="no-pod")[0]["message"]
