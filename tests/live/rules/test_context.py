"""`context` and `checks`."""

import json

from tests.support.cluster import config_map, pod


def test_get_list_and_value(cluster, namespace, engines):
    first, second = sorted([namespace, cluster.new_namespace()])
    for name, home, tier in (("b", first, "web"), ("a", second, "web"), ("c", first, "db")):
        cluster.create(pod(name, home, {"suite": namespace, "tier": tier}, nodeName=f"node-{name}"))
    cluster.create(config_map("ask", first, {"tier": "web", "pod": "c"}))
    run = engines.once(f"""
        name: look
        watch: {{resource: configmaps, namespaces: {first}}}
        context:
          tier: {{value: "{{{{ object.data.tier }}}}"}}
          nothing: {{value: "{{{{ object.data.absent }}}}"}}
          one: {{get: {{resource: po, name: "{{{{ object.data.pod }}}}"}}}}
          absent: {{get: {{resource: pods, name: a}}}}
          far: {{get: {{resource: pods, name: a, namespace: {second}}}}}
          home: {{get: {{resource: namespaces, name: "{{{{ object.metadata.namespace }}}}"}}}}
          here: {{list: {{resource: pods}}}}
          all: {{list: {{resource: pods, namespace: "*", labels: "suite=$NS,tier={{{{ tier }}}}"}}}}
          beside: {{list: {{resource: pods, fields: "spec.nodeName={{{{ one.spec.nodeName }}}}"}}}}
        filter: {{when: "one && !(absent)"}}
        triggers:
          - log: >-
              {{{{ [nothing, far.metadata.name, home.kind,
              here[].metadata.name, all[].metadata.name, beside[].kind,
              here[?metadata.labels.tier == $.tier].metadata.name] }}}}
    """)
    [line] = run.actions()
    assert json.loads(line["message"]) == [
        *(None, "a", "Namespace"),
        *(["b", "c"], ["b", "a"], ["Pod"], ["b"]),
    ]


def test_a_lookup_is_made_only_when_needed_and_equal_ones_share_it(
    cluster, namespace, engines, proxy
):
    cluster.create(config_map("idle", namespace))
    cluster.create(config_map("busy", namespace, {"wanted": "yes"}))
    run = engines.once("""
        name: lazy
        watch: {resource: configmaps, namespaces: $NS}
        context:
          own: {get: {resource: services, name: "{{ object.metadata.name }}"}}
          twin: {get: {resource: svc, name: "{{ object.metadata.name }}"}}
          unused: {list: {resource: services}}
          broken: {get: {resource: services, name: "{{ object.data.absent }}"}}
        filter: {when: "object.data.wanted && !(own) && !(twin)"}
        triggers:
          - log: "{{ own || object.metadata.name || unused }}"
          - {log: "{{ unused }} {{ broken }}", when: own}
    """)
    assert (run.status, run.names()) == (0, ["busy"])
    asked = [each.path for each in proxy.requests if "/services" in each.path]
    assert asked == [f"/api/v1/namespaces/{namespace}/services/busy"]


def test_a_lookup_that_is_refused_is_a_failure_and_not_an_absent_object(
    cluster, namespace, engines, proxy
):
    cluster.create(config_map("settings", namespace))
    user = cluster.user([{"resources": ["configmaps"], "verbs": ["list", "watch"]}], namespace)
    rules = """
        name: orphans
        watch: {resource: configmaps, namespaces: $NS}
        retry: {attempts: 1}
        context: {owner: {get: {resource: pods, name: web}}}
        filter: {when: "!(owner)"}
        triggers: {log: orphan}
    """
    [line] = engines.once(rules, kubeconfig=proxy.kubeconfig_for(user)).actions()
    assert line["outcome"] == "failed"
    assert "403" in line["message"]


def test_a_failed_check_is_heard_once_and_the_rule_goes_on_when_it_passes(
    cluster, namespace, engines, proxy
):
    job = cluster.create(config_map("job", namespace))
    run = engines.start("""
        name: guard
        watch: {resource: configmaps, namespaces: $NS}
        retry: {delay: 10ms, maxDelay: 50ms}
        context: {account: {get: {resource: serviceaccounts, name: "{{ object.data.account }}"}}}
        checks:
          - {that: object.data.account, message: it names no account}
          - {that: account, message: "no account {{ object.data.account }}"}
        triggers: {patch: {data: {checked: "yes"}}}
    """)

    def warnings():
        events = cluster.list("v1", "Event", namespace)
        assert all((each["type"], each["reason"]) == ("Warning", "CheckFailed") for each in events)
        return sorted(each["message"] for each in events)

    assert run.wait_for(warnings) == ["guard: it names no account"]
    cluster.patch(job, {"data": {"account": "etl"}})
    run.wait_for(lambda: sum("/serviceaccounts/etl" in each.path for each in proxy.requests) >= 4)
    assert proxy.writes("/configmaps") == []
    metadata = {"name": "etl", "namespace": namespace}
    cluster.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata})
    run.wait_for_actions()
    assert cluster.get(job)["data"]["checked"] == "yes"
    assert [line["outcome"] for line in run.actions()] == ["refused", "refused", "done"]
    assert warnings() == ["guard: it names no account", "guard: no account etl"]
    assert len(proxy.writes("/events")) == 2
