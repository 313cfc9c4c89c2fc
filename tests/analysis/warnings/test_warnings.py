import pytest

from tests.support.reviews import LOG, MARK, manifest, rule, warnings

HTTP = {"http": {"url": "https://example.invalid/"}}
PODS = {"pods": {"list": {"resource": "pods"}}}
ON_THIS_NODE = "spec.nodeName={{ object.metadata.name }}"
WITHOUT_OURS = "{{ difference(object.metadata.finalizers, ['a.io/b']) }}"
SPARK = "sparkapplications.sparkoperator.k8s.io"
APPEND = {"jsonPatch": [{"op": "add", "path": "/spec/tolerations/-", "value": {"key": "k"}}]}
STATUS = {"subresource": "status"}
DAILY = {"schedule": "0 3 * * *"}
WORKLOADS = ["deployments", "cronjobs"]
KEEP = {"apply": manifest(body={"data": {"a": "b"}}, name="c"), "watch": True}


def ticking(schedule, **hours):
    return rule(watch={"schedule": schedule}, filter=hours)


def spec(**fields):
    return {"patch": {"spec": fields}}


def labels(**values):
    return {"patch": {"metadata": {"labels": values}}}


def add(path, value):
    return {"jsonPatch": [{"op": "add", "path": path, "value": value}]}


def when(*conditions, triggers=(), **keys):
    return rule(*triggers, filter={"when": conditions}, **keys)


WARNED = {
    "priorityClassName of a pod cannot be changed": rule(spec(priorityClassName="high")),
    "spec.schedulerName of a pod": rule(add("/spec/schedulerName", "volcano")),
    "only while it has a scheduling gate": rule(spec(nodeSelector={"a": "b"})),
    "only while the Job is suspended": rule(spec(template={"spec": {}}), on="jobs"),
    "put it in quotes": rule(labels(seen=True)),
    "must be a string, not a boolean": rule(labels(seen=True), on="sparkapplications"),
    'labels."a.io/b" must be a string': rule(add("/metadata/labels/a.io~1b", 1)),
    "a label cannot have the value": rule(labels(seen="two words")),
    "is not an annotation key": rule({"patch": {"metadata": {"annotations": {"a b": "c"}}}}),
    "did you mean Exists?": rule(spec(tolerations=[{"key": "a", "operator": "Exist"}])),
    "did you mean NoSchedule?": rule(spec(taints=[{"key": "a", "effect": "noschedule"}]), on="no"),
    "the operator Exists does not take": rule(
        spec(tolerations=[{"operator": "Exists", "value": "v"}])
    ),
    "did you mean Pending?": when("object.status.phase == 'pending'"),
    "has no name, by which": rule(spec(containers=[{"image": "i"}])),
    "own slash as ~1": rule(add("/metadata/labels/a.io/b", "c")),
    "is no name for configmaps": rule({"create": manifest(name="A_b")}),
    "is not base64": rule({"patch": {"data": {"a": "plain text"}}}, on="secrets"),
    "is not a quantity": rule(spec(hard={"memory": "2GB"}), on="quota"),
    "is not a label key": rule(labels(**{"a/b/c": "d"})),
    "did you mean tolerations?": rule(spec(toleration=[])),
    "did you mean spec.template.spec.tolerations?": rule(spec(tolerations=[]), on="deploy"),
    "did you mean data?": rule({"create": manifest(body={"datta": {}}, name="c")}),
    "did you mean pods?": rule(on="podz"),
    "did you mean deployments.apps?": rule(on="deploymnts.apps"),
    "unknown resource 'pods.v1'": rule(on="pods.v1"),
    "did you mean Deployment in apps/v1?": rule({"create": manifest("Deployment", name="d")}),
    "nodes are in no namespace": rule(on="nodes", within="a"),
    "no namespace can have": rule({"create": manifest(name="c", namespace="*")}),
    "configmaps need a namespace": rule({"create": manifest(name="c")}, on="nodes"),
    "cannot be watched": rule(on="componentstatuses"),
    "takes a namespace": when(
        "c", on="nodes", context={"c": {"get": {"resource": "cm", "name": "c"}}}
    ),
    "status is a subresource of pods": rule({"patch": {"status": {"message": "m"}}}),
    "only pods can be evicted, not nodes": rule({"evict": {}}, on="nodes", filter={"prefix": "a"}),
    "always skipped": rule(MARK, events="DELETE"),
    "the owner is gone": rule({"create": manifest(name="c"), "owned": True}, events="DELETE"),
    "add `target: item`": rule({"forEach": "pods", "delete": {}}, on="nodes", context=PODS),
    "the target is a list": rule({"target": "pods", **MARK}, context=PODS),
    "neither the watched object nor": rule({"target": "object.spec.nodeName", **MARK}),
    "`oldObject` is always null": rule({"log": "was {{ oldObject.metadata.name }}"}),
    "`event` is never 'add'": when("event == 'add'"),
    "`pods` is never used": rule(context=PODS),
    "did you mean nodeName?": when("object.spec.nodename"),
    "did you mean metadata.labels?": when("object.labels.app"),
    "did you mean image?": when("object.spec.containers[?imge == 'x']"),
    "did you mean phase?": rule(
        {"forEach": "pods[?spec]", "log": "{{ item.status.phse }}"}, context=PODS
    ),
    "did you mean restartCount?": when(
        "pods[].status.containerStatuses[].restartcount", context=PODS
    ),
    "did you mean podIP?": rule(filter={"fields": "status.podIp=1"}),
    "spec.containers is a list": when("object.spec.containers.image"),
    "a `list` lookup is a list": when("pods.items", context=PODS),
    "quote the key": when("object.spec.nodeSelector.example.com"),
    "is text, but is compared": when("object.status.conditions[?status == `true`]"),
    "is a number, but is compared": when("object.spec.replicas == '3'", on="deploy"),
    "can start with `Livy_`": rule(filter={"prefix": "Livy_"}),
    "add `terminating: true`": when("object.metadata.deletionTimestamp"),
    "two values at once": rule(filter={"labels": "app=a,app=b"}),
    "would append this again": rule(APPEND, events="SYNC"),
    "`$deleteFromPrimitiveList/finalizers: [NAME]`": rule(
        {"patch": {"metadata": {"finalizers": WITHOUT_OURS}}}
    ),
    "metadata.finalizers is merged, so a shorter list": rule(
        {"patch": {"metadata": {"finalizers": "{{ rest }}"}}},
        on=SPARK,
        context={"rest": {"value": WITHOUT_OURS}},
    ),
    "in an entry with `$patch: delete`": rule(
        spec(taints="{{ object.spec.taints[?key != 'a'] }}"), on="nodes"
    ),
    "an empty list removes nothing": rule({"patch": {"metadata": {"finalizers": []}}}),
    "replaces spec.template.spec.containers[0].envFrom": rule(
        spec(template={"spec": {"containers": [{"name": "a", "envFrom": ["{{ object.spec }}"]}]}}),
        on="deploy",
        events="SYNC",
    ),
    "replaces spec.driver.sidecars": rule(spec(driver={"sidecars": [{"name": "a"}]}), on=SPARK),
    "so `apply` cannot change it": rule(
        {"apply": manifest("Pod", body={"status": {"message": "m"}}, name="p")}
    ),
    "spec.finalizers of a namespace": rule(spec(finalizers=[]), on="namespaces"),
    "namespaces have no metadata.namespace": rule(
        on="ns", filter={"fields": "metadata.namespace!=kube-system"}
    ),
    "nodes have no metadata.namespace": when("object.metadata.namespace != 'a'", on="nodes"),
    "removes all pods in a, b": rule({"evict": {}}, within=["a", "b"]),
    "`pods` has no selector": rule(
        {"forEach": "pods", "target": "item", "evict": {}}, on="nodes", context=PODS
    ),
    "with `subresource: status` beside": rule(add("/status/message", "m")),
    "only the status, and not spec;": rule(spec(priorityClassName="high") | STATUS),
    "only the status, and not metadata.labels": rule(add("/metadata/labels/a", "b") | STATUS),
    "only the status, and not metadata.generateName": rule(
        {"apply": manifest("Pod", generateName="p"), **STATUS}
    ),
    "secrets have no status subresource": rule(
        {"apply": manifest("Secret", name="s"), **STATUS}, on="cm"
    ),
    "did you mean message?": rule({"patch": {"status": {"mesage": "m"}}, **STATUS}),
    "unknown resource 'secretz'": rule(on=["pods", "secretz"]),
    "pods are listed twice": rule(on=["pods", "po"]),
    "give nodes a rule without `namespaces`": rule(on=["pods", "nodes"], within="a"),
    "remove `excludeNamespaces`": rule(on="nodes", watch={"excludeNamespaces": "a"}),
    "remove `namespaceSelector`": rule(on="nodes", watch={"namespaceSelector": "a"}),
    "DaemonSetSpec has no field replicas": rule(spec(replicas=0), on=["deploy", "ds"]),
    "labels.both must be a string": rule(labels(both=True), on=WORKLOADS),
    "did you mean template?": when("object.spec.templat", on=["deploy", "sts"]),
    "JobTemplateSpec has no field spce": rule(
        {"when": "object.kind == 'CronJob'", **spec(jobTemplate={"spce": {}})}, on=WORKLOADS
    ),
    "leaves the rule no namespace": rule(within=["a", "a-*"], watch={"excludeNamespaces": "a*"}),
    "exclude less": rule(watch={"excludeNamespaces": "*"}),
    "the label env cannot have two": rule(watch={"namespaceSelector": "env=a,env=b"}),
    "covers all of `during`": rule(filter={"during": "Mon 08:00-09:00", "outside": "Mon-Fri"}),
    "covers the whole week": ticking("@daily", outside=["Mon-Fri", "Sat-Sun"]),
    "no tick comes within": ticking("0 3 * * *", during="03:11-19:00"),
    "each is in UTC unless": ticking("* * * * Sat", outside="Sat-Sun"),
    "does not watch UPDATE; use `object`": when("oldObject", watch=DAILY),
    "but those are passed over": when("object.metadata.deletionTimestamp", watch=DAILY),
    "in the cluster whose namespace has env=dev, except in a": rule(
        {"evict": {}}, watch={"namespaceSelector": "env=dev", "excludeNamespaces": "a"}
    ),
    "removes all namespaces in *": rule({"delete": {}}, on="ns", within="*"),
    "with no filter but the time": rule({"evict": {}}, filter={"during": "Sat"}),
    "add `force: true`": rule(KEEP, events="SYNC"),
    "cannot be watched; remove `watch`": when(
        "c", context={"c": {"list": {"resource": "componentstatuses"}, "watch": True}}
    ),
}

REASONABLE = [
    rule(filter={"outside": ["Sat-Sun", "22:00-06:00", "Mon UTC", "Tue 07:00-08:00"]}),
    *(rule(on=name) for name in (SPARK, "workflows", "tfjobs", "ksvc", "routes", "certificates")),
    rule(on="services.serving.knative.dev"),
    rule(on="namespaces", within="a"),
    rule(on="clusterthings.example.com", within="a"),
    rule({"patch": {"status": {"a": 1}, "spec": {"anything": True}}}, on=SPARK),
    rule({"patch": "{{ parse_json(object.metadata.annotations.patch) }}"}),
    rule(spec(tolerations="{{ object.spec.tolerations }}")),
    rule(labels(gone=None, empty="", **{"{{ object.kind }}": "{{ object.kind }}"})),
    rule(add("/spec/containers/0/image", "new")),
    rule(APPEND),
    when("!(object.spec.tolerations)", triggers=[APPEND], events="SYNC"),
    when("object.spec.schedulingGates", triggers=[spec(nodeSelector={"a": "b"})]),
    when("object.spec.suspend", triggers=[spec(template={"spec": {}})], on="jobs"),
    when("object.spec.replicas", triggers=[HTTP, spec(replicas=0), LOG], on="deploy"),
    when("object.spec.replicas", triggers=[spec(replicas=0), HTTP], on="deploy", events="UPDATE"),
    when("lookup(object.metadata.annotations, 'other')", triggers=[MARK, HTTP]),
    rule(labels(state="done"), HTTP, filter={"labels": "state"}),
    rule({"delete": {}, "when": "object.spec"}, {**MARK, "when": "!(object.spec)"}),
    rule(MARK, events=["ADD", "DELETE"]),
    rule(
        {"forEach": "pods", "target": "item", "evict": {}},
        on="nodes",
        events="DELETE",
        context={"pods": {"list": {"resource": "pods", "fields": ON_THIS_NODE}}},
    ),
    rule({"forEach": "pods", "target": "item", "delete": {}}, on="ns", within="a", context=PODS),
    when("`true`", triggers=[{"delete": {}}]),
    rule({"delete": {}}, filter={"olderThan": "7d"}),
    rule({"delete": {}}, on="namespaces", within="scratch"),
    rule(spec(steps=[{"$patch": "replace"}, {"a": [{"b": 1}]}], args=["a"], more=[]), on=SPARK),
    rule(spec(driver={"env": [{"name": "a"}]}, steps="{{ object.spec.others }}"), on=SPARK),
    rule(spec(tolerations="{{ difference(object.spec.x, object.spec.tolerations) }}"), on=SPARK),
    rule({"patch": {"metadata": {"$deleteFromPrimitiveList/finalizers": ["a"]}}}),
    rule({"apply": manifest("Service", body={"status": {"loadBalancer": {}}}, name="s")}),
    rule({"forEach": "object.spec.containers", **labels(**{"{{ item.name }}": "yes"})}),
    when("oldObject.spec != object.spec && event == 'UPDATE'", events="UPDATE"),
    when("object.spec.fieldOfANewerRelease.x", "object.kind", "object.metadata.labels.*"),
    when("object.spec.any.thing == `1`", on=SPARK),
    when("object.spec.containers[0].resources.limits.cpu == '1'", "object.spec.nodeName == `null`"),
    when("pods[*].spec.containers[*].ports[][].containerPort", "pods[:2].spec", context=PODS),
    when("sort_by(pods, &metadata.name)[-1].spec", "pods[].{n: spec} | [0].n", context=PODS),
    when("object.spec.ports[?targetPort == 'http' || targetPort == `80`]", on="services"),
    rule(filter={"fields": "spec.host=n,status.phase!=Running"}),
    rule(on="clusterroles", filter={"prefix": "system:"}),
    rule({"patch": {"status": {"message": "m"}}, **STATUS}),
    *(rule({"patch": {"status": {"a": 1}}, **STATUS}, on=name) for name in (SPARK, "workflows")),
    when("object.spec.template || object.spec.jobTemplate.spec.template", on=WORKLOADS),
    rule({"when": "object.kind == 'CronJob'", **spec(suspend=True)}, on=WORKLOADS),
    rule(spec(replicas="{{? object.spec.replicas }}"), on=WORKLOADS),
    rule(on="clusterthings.example.com", watch={"namespaceSelector": "a"}),
    rule(within="a*", watch={"excludeNamespaces": ["a", "a-*"]}),
    rule({"delete": {}}, on="namespaces", watch={"namespaceSelector": "env=preview"}),
    rule({"delete": {}}, filter={"olderThan": "{{ object.metadata.annotations.ttl }}"}),
    rule(filter={"during": "Mon-Sun"}),
    when("event == 'SCHEDULE' && tick", watch=DAILY),
    ticking("0 3 * * *", during="03:10-19:00"),  # Within the deadline.
    ticking("0 3 * * *", during="05:00-06:00 Europe/Berlin"),  # In summer.
    ticking("0 0 29 2 *", during="Mon"),
    rule(KEEP | {"force": True}, KEEP | {"force": False}, events="SYNC"),
    rule({"apply": manifest("ServiceAccount", name="s"), "watch": True}, events="SYNC"),
]


@pytest.mark.parametrize("text", WARNED)
def test_a_rule_that_cannot_work_gets_one_warning(text):
    [warning] = warnings(WARNED[text])
    assert text in warning


@pytest.mark.parametrize("reasonable", REASONABLE)
def test_a_reasonable_rule_gets_none(reasonable):
    assert warnings(reasonable) == []


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"filter": {}},
        {"filter": {"when": []}},
        {"filter": {"terminating": True}},
        {"filter": {"olderThan": "0s"}},
    ],
)
def test_a_rule_that_deletes_every_namespace_is_warned_of(keys):
    [warning] = warnings(rule({"delete": {}}, on="namespaces", **keys))
    assert "with no filter, this removes all namespaces in the cluster" in warning
