"""`patch` and `jsonPatch`."""

from tests.support.cluster import config_map, node, pod
from tests.support.proxy import Before

GROUP = "rules.example.com"
OWN = {"key": "own", "operator": "Exists"}
LIVY = {"key": "livy", "operator": "Equal", "value": "true", "effect": "NoSchedule"}


def custom(kind, name, namespace=None, **fields):
    metadata = {"name": name, "namespace": namespace}
    return {"apiVersion": f"{GROUP}/v1", "kind": kind, "metadata": metadata, **fields}


def test_tolerations_and_taints_are_added_to_in_one_request_each(
    cluster, namespace, engines, proxy
):
    lacking = cluster.create(pod("lacking", namespace, nodeName="n", tolerations=[OWN]))
    having = cluster.create(pod("having", namespace, nodeName="n", tolerations=[LIVY]))
    kept, booting = ({"key": key, "effect": "NoSchedule"} for key in ("kept", "booting"))
    worker = cluster.create(node(namespace, taints=[kept, booting]))
    run = engines.once("""
        name: tolerate
        watch: {resource: pods, namespaces: $NS}
        triggers:
          - patch: {spec: {tolerations: [{key: livy, value: "true", effect: NoSchedule}]}}
        ---
        name: taint
        watch: {resource: nodes}
        filter: {prefix: $NS}
        triggers:
          - patch:
              spec:
                taints: [{key: booting, $patch: delete}, {key: gpu, effect: NoExecute}]
    """)
    assert run.status == 0
    assert (run.names(rule="tolerate"), run.names("unchanged")) == (["lacking"], ["having"])
    added = {"key": "livy", "value": "true", "effect": "NoSchedule"}
    assert cluster.get(lacking)["spec"]["tolerations"] == [*lacking["spec"]["tolerations"], added]
    assert cluster.get(having)["spec"] == having["spec"]
    assert cluster.get(worker)["spec"]["taints"] == [kept, {"key": "gpu", "effect": "NoExecute"}]
    assert len(proxy.writes()) == 3
    for each, rule in ((lacking, "tolerate"), (having, "tolerate"), (worker, "taint")):
        assert f"done.eventrules.io/{rule}" in cluster.get(each)["metadata"]["labels"]


def test_lists_merge_append_or_are_replaced_and_later_triggers_build_on_earlier_ones(
    cluster, namespace, engines
):
    main = {"name": "main", "image": "a", "args": ["-v"], "command": ["old"]}
    main["envFrom"] = [{"configMapRef": {"name": "settings"}}]
    spec = {"containers": [main, {"name": "helper", "image": "b"}], "tolerations": [OWN]}
    metadata = {"name": "web", "namespace": namespace, "annotations": {"drop": "x", "keep": "y"}}
    template = cluster.create(
        {
            "apiVersion": "v1",
            "kind": "PodTemplate",
            "metadata": metadata,
            "template": {"spec": spec},
        }
    )
    run = engines.once("""
        name: lists
        watch: {resource: podtemplates, namespaces: $NS}
        triggers:
          - patch:
              metadata: {annotations: {drop: null}}
              template:
                spec:
                  tolerations: [{$patch: replace}, {key: only, operator: Exists}]
                  containers:
                    - name: main
                      args: [{$patch: append}, -v, --fast]
                      command: [new]
                      envFrom:
                        - {$patch: delete, configMapRef: {name: "{{? object.metadata.labels.x }}"}}
          - forEach: object.template.spec.containers
            when: item.name != 'main'
            patch:
              template:
                spec: {containers: [{name: "{{ item.name }}", image: "{{ item.image }}:2"}]}
    """)
    assert (run.status, run.names()) == (0, ["web", "web"])
    after = cluster.get(template)
    first, second = after["template"]["spec"]["containers"]
    assert (first["args"], first["command"], first["image"]) == (["-v", "--fast"], ["new"], "a")
    assert first["envFrom"] == main["envFrom"]
    assert second["image"] == "b:2"
    assert after["template"]["spec"]["tolerations"] == [{"key": "only", "operator": "Exists"}]
    assert after["metadata"]["annotations"] == {"keep": "y"}


def test_custom_resources_irregular_plurals_and_status(cluster, namespace, engines, proxy):
    cluster.install_crd(GROUP, "Octopus", "octopodes", namespaced=False)
    cluster.install_crd(GROUP, "Job", "jobs", status=True)
    octopus = cluster.create(custom("Octopus", "otto", spec={"arms": ["a"], "ink": 1}))
    job = cluster.create(custom("Job", "etl", namespace, spec={"driver": {"tolerations": [OWN]}}))
    run = engines.once("""
        name: grow
        watch: {resource: Octopus}
        context: {same: {get: {resource: octopodes.rules.example.com, name: otto}}}
        triggers:
          - patch: {spec: {arms: [{$patch: append}, "{{ same.kind }}"], ink: null}, status: {a: 1}}
          - jsonPatch: {op: add, path: /spec/arms/0, value: first}
          - event: {message: grown}
          - create: {apiVersion: v1, kind: ConfigMap, metadata: {name: tank, namespace: $NS}}
            owned: true
        ---
        name: tolerate
        watch: {resource: jobs.rules.example.com}
        triggers:
          - patch: {spec: {driver: {tolerations: [{key: new, operator: Exists}]}}}
        ---
        name: status
        watch: {resource: jobs.v1.rules.example.com}
        triggers: {patch: {status: {phase: Done}}}
        ---
        name: json-status
        watch: {resource: jobs.rules.example.com}
        triggers: {jsonPatch: {op: add, path: /status, value: {phase: Done}}}
    """)
    after = cluster.get(octopus)
    assert (after["spec"], after["status"]) == ({"arms": ["first", "a", "Octopus"]}, {"a": 1})
    assert "done.eventrules.io/grow" in after["metadata"]["labels"]
    [owner] = cluster.get(config_map("tank", namespace))["metadata"]["ownerReferences"]
    assert owner["uid"] == octopus["metadata"]["uid"]
    events = cluster.list("v1", "Event", "default")
    assert [e["message"] for e in events if e["involvedObject"]["name"] == "otto"] == ["grown"]

    after = cluster.get(job)
    assert after["spec"]["driver"]["tolerations"] == [OWN, {"key": "new", "operator": "Exists"}]
    assert list(after["metadata"]["labels"]) == ["done.eventrules.io/tolerate"]
    failed = run.actions("failed")
    assert (run.status, sorted(line["rule"] for line in failed)) == (1, ["json-status", "status"])
    assert all("status is a subresource" in line["message"] for line in failed)
    assert len(proxy.writes("/jobs/")) == 1


def test_json_patch_operations(cluster, namespace, engines, proxy):
    data = {"mode": "old", "drop": "1", "from": "2"}
    fits = cluster.create(config_map("fits", namespace, data, annotations={"a": "b"}))
    differs = cluster.create(config_map("differs", namespace, {**data, "mode": "other"}))
    lacks = cluster.create(config_map("lacks", namespace, {"mode": "old"}))
    run = engines.once("""
        name: operations
        watch: {resource: configmaps, namespaces: $NS}
        triggers:
          - jsonPatch: [{op: test, path: /kind, value: ConfigMap}]
          - jsonPatch:
              - {op: test, path: /data/mode, value: old}
              - {op: replace, path: /data/mode, value: "{{ object.metadata.name }}"}
              - {op: remove, path: /data/drop}
              - {op: move, from: /data/from, path: /data/to}
              - {op: copy, from: /data/to, path: "/metadata/annotations/{{ 'example.com/to' }}"}
              - {op: add, path: /data/team, value: "{{? object.metadata.labels.team }}"}
    """)
    after = cluster.get(fits)
    assert after["data"] == {"mode": "fits", "to": "2"}
    assert after["metadata"]["annotations"] == {"a": "b", "example.com/to": "2"}
    assert list(after["metadata"]["labels"]) == ["done.eventrules.io/operations"]
    assert {line["target"]["name"]: line["message"] for line in run.actions("failed")} == {
        "differs": "operation 1: the test does not hold",
        "lacks": "operation 3 (remove): the object has no such path",
    }
    assert (cluster.get(differs), cluster.get(lacks)) == (differs, lacks)
    assert len(proxy.writes("/configmaps/")) == 1


def test_a_target_that_changes_meanwhile_is_patched_only_if_it_is_still_wanted(
    cluster, namespace, engines, proxy
):
    cluster.create(config_map("settings", namespace))
    names = ("edited", "excused", "gone", "plain")
    pods = [cluster.create(pod(name, namespace, {"uses": "it"}, nodeName="n")) for name in names]

    def meddle():
        cluster.patch(pods[0], {"metadata": {"annotations": {"theirs": "kept"}}})
        cluster.patch(pods[1], {"metadata": {"labels": None}})
        cluster.delete(pods[2])

    proxy.inject(Before(meddle), "PATCH", "/pods/")
    run = engines.once("""
        name: stamp
        watch: {resource: configmaps, namespaces: $NS}
        context: {pods: {list: {resource: pods, labels: uses}}}
        triggers:
          - forEach: "pods[].{pod: @, text: $.object.metadata.name}"
            target: item.pod
            patch: {metadata: {annotations: {stamp: "{{ item.text }}"}}}
    """)
    assert (run.status, run.names()) == (0, ["edited", "plain"])
    assert [
        each["metadata"].get("annotations") for each in cluster.list("v1", "Pod", namespace)
    ] == [
        {"theirs": "kept", "stamp": "settings"},
        None,
        {"stamp": "settings"},
    ]


def test_a_misspelt_field_is_a_failure(cluster, namespace, engines):
    settings = cluster.create(config_map("settings", namespace))
    manifest = "{apiVersion: v1, kind: Secret, metadata: {name: a}, dtaa: {}}"
    triggers = [
        "patch: {dtaa: {a: b}}",
        "jsonPatch: {op: add, path: /dtaa, value: a}",
        f"create: {manifest}",
        f"apply: {manifest}",
    ]
    watch = "watch: {resource: configmaps, namespaces: $NS}\nretry: {attempts: 1}"
    rules = (f"name: r{n}\n{watch}\ntriggers: {{{each}}}\n" for n, each in enumerate(triggers))
    run = engines.once("---\n".join(rules))
    assert sorted(line["rule"] for line in run.actions("failed")) == ["r0", "r1", "r2", "r3"]
    assert (cluster.get(settings), cluster.list("v1", "Secret", namespace)) == (settings, [])
