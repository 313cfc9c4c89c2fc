"""`create` and `apply`, and the namespaces that they may write to."""

import re

from tests.support.cluster import config_map, pod


def maps_in(cluster, namespace):
    return {each["metadata"]["name"]: each for each in cluster.list("v1", "ConfigMap", namespace)}


def test_create_makes_one_object_for_each_item_and_leaves_existing_ones_alone(
    cluster, namespace, engines
):
    web = cluster.create(pod("web", namespace, annotations={"parts": "a,b,skip,a"}))
    taken = cluster.create(config_map("taken", namespace, {"by": "someone"}))
    rules = """
        name: make
        watch: {resource: pods, namespaces: $NS}
        label: false
        triggers:
          - create: {apiVersion: v1, kind: ConfigMap, metadata: {name: taken}, data: {by: rule}}
          - forEach: split(object.metadata.annotations.parts, ',')
            when: item != 'skip'
            owned: true
            create:
              apiVersion: v1
              kind: ConfigMap
              metadata: {generateName: "{{ object.metadata.name }}-"}
              data: {part: "{{ item }}"}
          - forEach: object.metadata.annotations.absent
            create: {apiVersion: v1, kind: ConfigMap, metadata: {name: never}}
    """
    first = engines.once(rules)
    made = maps_in(cluster, namespace)
    again = engines.once(rules)
    assert maps_in(cluster, namespace) == made
    assert made.pop("taken")["data"] == taken["data"]
    assert sorted(each["data"]["part"] for each in made.values()) == ["a", "a", "b"]
    assert (sorted(first.names()), first.names("unchanged")) == (sorted(made), ["taken"])
    assert (again.status, again.names(), len(again.names("unchanged"))) == (0, [], 4)
    owner = {"apiVersion": "v1", "kind": "Pod", "name": "web", "uid": web["metadata"]["uid"]}
    for name, each in made.items():
        assert re.fullmatch("web-[0-9a-f]{10}", name)
        assert each["metadata"]["ownerReferences"] == [owner]


def test_apply_keeps_an_object_up_to_date(cluster, namespace, engines):
    source = cluster.create(config_map("source", namespace, {"a": "1", "b": "2"}))
    run = engines.start("""
        name: mirror
        watch: {resource: configmaps, namespaces: $NS, events: SYNC}
        filter: {prefix: source}
        triggers:
          - apply:
              {apiVersion: v1, kind: ConfigMap, metadata: {name: copy}, data: "{{ object.data }}"}
            owned: true
    """)
    run.wait_for_actions()
    cluster.patch(source, {"metadata": {"labels": {"no": "matter"}}})
    run.wait_for_actions(outcome="unchanged")
    cluster.patch(config_map("copy", namespace), {"data": {"theirs": "3"}})
    cluster.patch(source, {"data": {"a": None, "b": "new"}})
    run.wait_for_actions(2)
    copy = cluster.get(config_map("copy", namespace))
    assert copy["data"] == {"b": "new", "theirs": "3"}
    assert copy["metadata"]["ownerReferences"][0]["uid"] == source["metadata"]["uid"]
    assert "eventrules-mirror" in [each["manager"] for each in copy["metadata"]["managedFields"]]


def test_apply_takes_a_field_over_only_by_force(cluster, namespace, engines, proxy):
    polite, forced = (cluster.create(config_map(n, namespace, {"a": "theirs"})) for n in "pf")
    run = engines.once("""
        name: polite
        watch: {resource: configmaps, namespaces: $NS}
        filter: {prefix: p}
        triggers:
          - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: p}, data: {a: ours}}
        ---
        name: forced
        watch: {resource: configmaps, namespaces: $NS}
        filter: {prefix: f}
        triggers:
          - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: f}, data: {a: ours}}
            force: true
            fieldManager: platform
    """)
    [failed] = run.actions("failed")
    assert (failed["rule"], cluster.get(polite)) == ("polite", polite)
    assert ".data.a" in failed["message"]
    assert len(proxy.writes("/configmaps/p")) == 1
    after = cluster.get(forced)
    assert after["data"] == {"a": "ours"}
    assert "platform" in [each["manager"] for each in after["metadata"]["managedFields"]]


def test_a_delete_rule_can_bring_the_object_back(cluster, namespace, engines):
    settings = cluster.create(config_map("settings", namespace, {"a": "1"}))
    run = engines.start("""
        name: restore
        watch: {resource: configmaps, namespaces: $NS, events: DELETE}
        triggers:
          - apply:
              apiVersion: v1
              kind: ConfigMap
              metadata: {name: "{{ object.metadata.name }}"}
              data: "{{ object.data }}"
    """)
    cluster.delete(settings)
    run.wait_for_actions()
    assert cluster.get(settings)["data"] == {"a": "1"}


def test_a_template_names_only_the_objects_own_namespace_or_an_allowed_one(
    cluster, namespace, engines, proxy
):
    allowed, private = cluster.new_namespace(), cluster.new_namespace()
    wishes = {"own": namespace, "allowed": allowed, "private": private, "all": "*", "empty": ""}
    for name, wish in wishes.items():
        cluster.create(pod(name, namespace, annotations={"to": wish}))
    head = "watch: {resource: pods, namespaces: $NS}"
    to, kind = '"{{ object.metadata.annotations.to }}"', "apiVersion: v1, kind: ConfigMap"
    whole = "'{{ {name: object.apiVersion, namespace: object.metadata.annotations.to} }}'"
    run = engines.once(f"""
        name: create
        {head}
        allowNamespaces: {allowed}
        triggers: {{create: {{{kind}, metadata: {{name: made, namespace: {to}}}}}}}
        ---
        name: whole-metadata
        {head}
        triggers: {{create: {{{kind}, metadata: {whole}}}}}
        ---
        name: look-up
        {head}
        allowNamespaces: {allowed}
        context: {{found: {{list: {{resource: secrets, namespace: {to}}}}}}}
        triggers: {{log: "{{{{ length(found) }}}}"}}
        ---
        name: anywhere
        {head}
        filter: {{prefix: private}}
        allowNamespaces: "*"
        triggers:
          - apply: {{{kind}, metadata: {{name: templated, namespace: {to}}}}}
        ---
        name: literal
        {head}
        filter: {{prefix: own}}
        triggers:
          - create: {{{kind}, metadata: {{name: literal, namespace: {private}}}}}
          - create: {{{kind}, metadata: {{name: orphan, namespace: {private}}}}}
            owned: true
    """)
    for rule in ("create", "look-up"):
        assert sorted(run.names("failed", rule)) == ["all", "empty", "private"]
    assert sorted(run.names("failed", "whole-metadata")) == ["all", "allowed", "empty", "private"]
    assert "its own namespace" in run.actions("failed", "literal")[0]["message"]
    assert "made" in maps_in(cluster, namespace)
    assert list(maps_in(cluster, allowed)) == ["made"]
    assert list(maps_in(cluster, private)) == ["literal", "templated"]
    listed = {each.path for each in proxy.requests if each.path.endswith("/secrets")}
    assert listed == {f"/api/v1/namespaces/{each}/secrets" for each in (namespace, allowed)}


def test_a_namespace_is_its_own_namespace(cluster, namespace, engines):
    narrowed, unnamed = cluster.new_namespace(), cluster.new_namespace()
    cluster.create(config_map("seed", namespace, {"a": "1"}))
    rules = f"""
        name: furnish
        watch: {{resource: namespaces, namespaces: [$NS, {narrowed}]}}
        context: {{seed: {{get: {{resource: configmaps, name: seed}}}}}}
        triggers:
          - create:
              apiVersion: v1
              kind: ConfigMap
              metadata: {{name: new}}
              data: "{{{{ seed.data }}}}"
            owned: true
          - event: {{message: furnished}}
    """
    run = engines.once(rules, "-n", namespace, "-n", unnamed)
    assert (run.status, run.names()) == (0, ["new", namespace])
    assert maps_in(cluster, namespace)["new"]["data"] == {"a": "1"}
    assert maps_in(cluster, narrowed) == maps_in(cluster, unnamed) == {}


def test_other_cluster_scoped_resources_take_no_namespaces(engines, proxy):
    run = engines.once("{name: a, watch: {resource: nodes, namespaces: $NS}, triggers: {log: a}}")
    assert run.status != 0
    assert "remove watch.namespaces" in run.stderr
    assert proxy.writes() == []
