"""Objects to patch, and seeded patches for them."""

from eventrules.kube.catalog import builtin_catalog
from eventrules.kube.objects import Resource

POD, DEPLOYMENT, SERVICE, NODE, SECRET, CONFIG_MAP = map(
    builtin_catalog().resolve, ["po", "deploy", "svc", "no", "secrets", "cm"]
)
WIDGET = Resource("merge.example.com", "v1", "Widget", "widgets", namespaced=True)

APPEND, DELETE, REPLACE = ({"$patch": name} for name in ("append", "delete", "replace"))
NAMES = ["a", "b", "c", "d", "e"]
FINALIZERS = [f"example.com/{name}" for name in NAMES]
QUANTITIES = ["1", 1, "1000m", 0.5, "500m", "1Gi", "1024Mi", "1.5Gi", "1536Mi", "1.250", "0"]


def manifest(resource, name, namespace=None, **fields):
    metadata = {"name": name, **fields.pop("metadata", {})}
    if resource.namespaced and namespace:
        metadata["namespace"] = namespace
    head = {"apiVersion": resource.api_version, "kind": resource.kind}
    return {**head, "metadata": metadata, **fields}


def owner(name):
    return {"apiVersion": "v1", "kind": "ConfigMap", "name": name, "uid": name}


def named(*names, **fields):
    return [{"name": name, **fields} for name in names]


def samples(resource, namespace, repeats=False):
    """A nearly empty object and a rich one. `repeats`: with keys that repeat or are blank."""
    bare = {"containers": named("a", image="app:1")}
    rich = {
        "containers": [
            {
                "name": "a",
                "image": "app:1",
                "args": ["a", "b"],
                "env": named("a", "b", "c", "d", value="1") + named("b", value="2") * repeats,
                "ports": [
                    {"containerPort": 1},
                    *[{"containerPort": 1, "protocol": "UDP"}] * repeats,
                ],
                "resources": {"limits": {"cpu": "1", "memory": "1Gi"}},
                "securityContext": {"runAsUser": 1},
            },
            *named("b", "c", image="app:1"),
        ],
        "hostAliases": [alias(1, "a"), alias(2, "b"), *[alias(1, "c")] * repeats],
        "imagePullSecrets": named("") * repeats + named("a"),
        "nodeSelector": {"a": "1", "b": "2"},
        "schedulingGates": named("a", "b", "c"),
        "tolerations": [{"key": "a", "value": "1"}, {"key": "b", "operator": "Exists"}],
        "volumes": [*named("a", emptyDir={}), *named("b", configMap={"name": "b"})],
    }
    ports = [port(1), port(2), port(3), *[udp_port(1)] * repeats]
    taints = [{"key": "a", "value": "1", "effect": "NoSchedule"}, taint("b", "NoExecute")]
    specs = {
        "Pod": [{**bare, "schedulingGates": named("a")}, rich],
        "Deployment": [deployment_spec(bare), deployment_spec(rich)],
        "Service": [{"ports": [port(1)]}, {"ports": ports, "selector": {"a": "1", "b": "2"}}],
        "Node": [{}, {"taints": taints, "unschedulable": True}],
        "Widget": [{}, {"size": 1, "on": True, "driver": rich, "taints": taints, "empty": []}],
    }[resource.kind]
    metadata = {
        "labels": {"a": "1", "b": "2"},
        "annotations": {"a": "1"},
        "finalizers": FINALIZERS[:3],
        "ownerReferences": [owner("a"), owner("b"), owner("c")],
    }
    return [
        manifest(resource, "bare", namespace, spec=specs[0]),
        manifest(resource, "rich", namespace, metadata=metadata, spec=specs[1]),
    ]


def deployment_spec(pod_spec):
    template = {"metadata": {"labels": {"app": "a"}}, "spec": pod_spec}
    return {"selector": {"matchLabels": {"app": "a"}}, "template": template}


def port(number):
    return {"name": f"p{number}", "port": number}


def udp_port(number):
    return {"name": f"udp{number}", "port": number, "protocol": "UDP"}


def alias(number, name):
    return {"ip": f"192.0.2.{number}", "hostnames": [name]}


def taint(key, effect="NoSchedule"):
    return {"key": key, "effect": effect}


class Patches:
    """Generates patches. Unless `extended`, the server takes them as they are."""

    def __init__(self, random, resource, extended):
        self.random, self.resource, self.extended = random, resource, extended
        # A JSON merge patch, all that a custom resource takes, has no directives at all.
        self.directives = extended or resource is not WIDGET

    def next(self):
        spec = getattr(self, self.resource.kind.lower())
        return self.some(lambda: {"metadata": self.metadata()}, *[lambda: {"spec": spec()}] * 2)

    def one(self, *choices):
        return self.random.choice(choices)

    def few(self, choices, least=1):
        return self.random.sample(list(choices), self.random.randint(least, min(3, len(choices))))

    def some(self, *parts):
        chosen = self.random.sample(parts, self.one(1, 1, 2))
        fields = {}
        for made in (part() for part in chosen):
            # Two parts that speak of one list could contradict each other.
            if {k.rpartition("/")[2] for k in made}.isdisjoint(
                k.rpartition("/")[2] for k in fields
            ):
                fields |= made
        return fields

    def rarely(self):
        return self.random.random() < 0.2

    def value(self, key, *choices):
        return lambda: {key: self.one(*choices)}

    def map(self, key, names=NAMES[:3], values=("1", "2", ""), nulls=True):
        def make():
            given = {name: self.one(*values) for name in self.few(names, least=0)}
            forms = [given, given, None] + [{**given, self.one(*names): None}] * nulls
            if self.directives:
                forms += [{**given, **REPLACE}, DELETE]
            return {key: self.one(*forms)}

        return make

    def keyed(self, name, key, values, entry):
        def make():
            if self.resource is WIDGET and not self.extended:
                return {}
            chosen = self.few(values, least=0)
            entries = [{**entry(value), key: value} for value in chosen]
            deletions = [{key: v, **DELETE} for v in self.few(values, least=0) if v not in chosen]
            others = [value for value in self.few(values) if value not in chosen]
            order = list(chosen)
            for value in others:
                order.insert(self.random.randint(0, len(order)), value)
            ordering = {f"$setElementOrder/{name}": [{key: value} for value in order]}
            mixed = self.random.sample(entries + deletions, len(entries + deletions))
            forms = [{name: entries}, {name: mixed}, {name: [*entries, REPLACE]}, ordering]
            forms += [{name: entries + deletions, **ordering}, {name: deletions}]
            if self.extended:
                forms += [{name: [APPEND, *mixed]}] * 3
            return {name: None} if self.rarely() and self.rarely() else self.one(*forms)

        return make

    def scalars(self, name, values, merges=False):
        def make():
            if merges and not self.directives:
                return {}
            given, removal = self.few(values, least=0), f"$deleteFromPrimitiveList/{name}"
            forms = [{name: given}, {name: None}]
            if self.directives:
                forms += [{removal: self.few(values)}]
            if merges:
                forms += [{f"$setElementOrder/{name}": self.few(values)}]
                forms += [{name: given, removal: [v for v in self.few(values) if v not in given]}]
            if self.extended:
                forms += [{name: [APPEND, *given]}, {name: [REPLACE, *given]}]
            return self.one(*forms)

        return make

    def additive(self, name, entries):
        def make():
            if not self.extended:
                return {}
            marks = self.one([], [], [], [REPLACE], [APPEND], [{"key": self.one(*NAMES), **DELETE}])
            return {name: [*marks, *self.few(entries, least=0)]}

        return make

    def repeated(self, name, entries):
        """Entries that the server's own merge would take for one another."""

        def make():
            chosen = [{**each, **self.one({}, {}, DELETE)} for each in self.few(entries)]
            return {name: chosen} if self.extended else {}

        return make

    def tolerations(self):
        entries = [
            {"key": "a", "operator": "Equal", "value": "1"},
            {"key": "a", "value": "2", "effect": ""},
            {"key": "b", "operator": "Exists", "value": ""},
            {"key": "c", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 0},
        ]
        return self.additive("tolerations", entries)()

    def taints(self):
        entries = [{**taint("a"), "value": "2"}, taint("a", "NoExecute"), taint("b", "NoExecute")]
        return self.additive("taints", [*entries, {**taint("c"), "value": ""}])()

    def metadata(self):
        return self.some(
            self.map("labels"),
            self.map("annotations"),
            self.scalars("finalizers", FINALIZERS, merges=True),
            self.keyed("ownerReferences", "uid", NAMES, owner),
        )

    def pod(self):
        """Little of a pod's spec may change."""
        return self.some(
            self.tolerations,
            self.value("activeDeadlineSeconds", 5, None),
            self.value("hostNetwork", False, None),
            self.value("containers", named("a", image="app:1"), named("a", image="app:2")),
            lambda: {"schedulingGates": [{"name": self.one(*NAMES), **DELETE}]},
            lambda: {"nodeSelector": {self.one("c", "d"): "1"}},
        )

    def container(self, name, merged=False):
        # In an entry that is not merged, the server reads a null limit as 0. We leave it out.
        limits = self.map("limits", ["cpu", "memory"], QUANTITIES, nulls=merged or self.extended)
        values = ["1", "2", "", *["$(c)", "$(a)$(e)"] * self.extended]
        fields = self.some(
            self.scalars("args", NAMES),
            self.keyed("env", "name", NAMES, lambda _: {"value": self.one(*values)}),
            self.repeated("env", [*named("b", "e", value="1"), *named("b", "e", value="$(d)")]),
            self.repeated("ports", [{"containerPort": n, "protocol": "UDP"} for n in (1, 2)]),
            lambda: {"resources": limits()},
            self.map("securityContext", ["runAsUser", "runAsGroup"], (0, 1)),
            self.value("tty", True, False, None),
            self.value("imagePullPolicy", "IfNotPresent", "Always", "", None),
        )
        return {"image": "app:1", **fields}

    def volume(self, name):
        source, value = self.one(("emptyDir", {}), ("configMap", {"name": "b"}))
        return {source: value, "$retainKeys": ["name", source]}

    def pod_template(self):
        return self.some(
            *[self.keyed("containers", "name", NAMES[:4], self.container)] * 2,
            lambda: {"containers": [{"name": "a", **self.container("a", merged=True)}]},
            self.keyed("volumes", "name", NAMES[:3], self.volume),
            self.tolerations,
            self.repeated("hostAliases", [alias(1, "d"), alias(1, "e"), alias(3, "f")]),
            self.repeated("imagePullSecrets", named("", "a", "b")),
            self.map("nodeSelector"),
            self.value("automountServiceAccountToken", False, None),
            self.value("dnsPolicy", "ClusterFirst", "Default", "", None),
        )

    def deployment(self):
        recreate = {"$retainKeys": ["type"], "type": "Recreate"}
        return self.some(
            *[lambda: {"template": {"spec": self.pod_template()}}] * 6,
            self.value("strategy", recreate, {**REPLACE, "type": "Recreate"}, DELETE, {}, None),
            self.value("replicas", 0, 1, 2, None),
            self.value("paused", True, False),
        )

    def service(self):
        def entry(number):
            return {**port(number), **self.one({}, {"targetPort": 8}, {"targetPort": "web"})}

        return self.some(
            *[self.keyed("ports", "port", [1, 2, 3, 4, 5], entry)] * 3,
            self.repeated("ports", [udp_port(1), udp_port(2), port(1)]),
            self.map("selector"),
            self.scalars("externalIPs", ["192.0.2.1", "192.0.2.2"]),
            self.value("publishNotReadyAddresses", True, False),
        )

    def node(self):
        return self.some(self.taints, self.taints, self.value("unschedulable", True, False, None))

    def widget(self):
        def driver():
            parts = [self.scalars("args", NAMES), self.map("nodeSelector"), self.tolerations]
            if self.extended:
                parts += [self.keyed("volumes", "name", NAMES, self.volume)] * 2
                parts += [
                    self.value("$retainKeys", ["args", "nodeSelector", "tolerations", "volumes"])
                ]
            return {"driver": self.some(*parts)}

        return self.some(
            driver,
            driver,
            self.taints,
            self.value("size", 1, 1.0, True, 0, "1", None, {"a": None}, [{"a": None}]),
            self.value("on", True, 1, False, {}),
            self.value("empty", [], {}, "", None),
        )
