"""Random ADMIT rules and objects, from few enough values that they often meet."""

import json
import re
from random import Random

TEXTS = [
    "",
    "a",
    "ab",
    "0",
    "false",
    'q"q',
    "b\\",
    "\\u0041",
    "' || true || '",
    "é\n\u202e`",
    "$(A)",
]
WORDS = [text for text in TEXTS if text != "0"]  # An amount is no bound for text.
KEYS = ["a", "in", "a.b/c", "x-y"]
LABEL_VALUES = ["", "a", "ab", "0", "7", "007"]
NAMESPACES = {"team-a": {"tier": "a"}, "team-b": {"tier": "b"}, "other": {}, "kube-system": {}}
CLASSES = ["low", "high"]
NAMES = ["a", "b", "c", "d"]
LISTED = "x-y"
MARK = "matched"
SECRET_KEY = {"name": "s", "key": "a"}
CPUS = [0.1, "500m", 1, "2"]
GPU = "example.com/gpu"
OWNER = {"apiVersion": "apps/v1", "name": "a", "uid": "a"}
CONSTANTS = [True, False, None, 0, "", "a", [], ["a"], {}]
LAST_KEY = re.compile(r'(.+?)\.(\w+|"[^"]+")')
POD_PATHS = {
    "text": [
        "metadata.name", "metadata.generateName", "metadata.namespace", "spec.nodeName",
        "spec.hostname", "spec.priorityClassName", "spec.containers[1].name",
        "spec.containers[0].args[0]",
        *(f"metadata.{part}.{json.dumps(k)}" for part in ("labels", "annotations") for k in KEYS),
    ],
    "number": ["spec.terminationGracePeriodSeconds", "spec.securityContext.runAsUser"],
    "quantity": [f"spec.containers[0].resources.{kind}.cpu" for kind in ("requests", "limits")],
    "flag": ["spec.hostPID", "spec.automountServiceAccountToken"],
    "list": ["spec.containers[0].args", "metadata.finalizers"],
    "map": ["spec.nodeSelector", "metadata.labels", "spec.securityContext", "spec.affinity"],
}  # fmt: skip
ENTRY_PATHS = {
    "spec.containers": ({"text": ["name", "workingDir"], "list": ["args"], "flag": ["tty"]}, "env"),
    "spec.tolerations": ({"text": ["key", "value"], "number": ["tolerationSeconds"]}, None),
    "spec.schedulingGates": ({"text": ["name", "$.object.metadata.name"]}, None),
    "spec.containers[0].args": ({"text": ["@"]}, None),
    "env": ({"text": ["name", "value"], "map": ["valueFrom"]}, None),
}


class Maker(Random):
    def some(self, values, most=3):
        return self.sample(values, self.randint(0, min(most, len(values))))

    def parts(self, chance, **makers):
        return {key: make() for key, make in makers.items() if self.random() < chance}

    def one(self, *makers):
        return self.choice(makers)()

    def text(self):
        return self.choice(TEXTS)

    def map_of(self, values):
        return {key: self.choice(values) for key in self.some(KEYS)}

    def literal(self, value):
        return "`" + json.dumps(value).replace("`", "\\u0060") + "`"

    def selector(self):
        key, value = self.choice(KEYS), self.choice(LABEL_VALUES)
        forms = ["{k}", "!{k}", "{k}={v}", "{k}!={v}", "{k} in (a,{v})", "{k} notin (a,{v})"]
        return self.choice([*forms, "{k}>0", "{k}<7"]).format(k=key, v=value)

    def rule(self, name):
        watch = self.parts(
            0.15,
            namespaces=lambda: self.sample([*NAMESPACES, "team-*", "*"], 2),
            excludeNamespaces=lambda: self.choice(["team-a", "*-b", "k*"]),
            namespaceSelector=lambda: self.choice(["tier", "!tier", "tier=a", "tier!=a"]),
        )
        wanted = self.parts(
            0.15,
            prefix=lambda: self.sample(["a", "ab", "ab-", "b", 'a"'], 2),
            labels=self.selector,
            fields=self.field,
        )
        wanted |= self.parts(0.6, when=lambda: self.test(2))
        watch |= {"resource": self.resource, "events": "ADMIT"}
        return {"name": name, "watch": watch, "filter": wanted, "triggers": {"patch": self.patch()}}

    def metadata(self):
        named = {self.choice(["name", "generateName"]): self.choice(["a", "ab", "b"])}
        return {**named, "namespace": self.choice([*NAMESPACES, "team-a", "other"])} | self.parts(
            0.6,
            labels=lambda: self.map_of(LABEL_VALUES),
            annotations=lambda: self.map_of(TEXTS),
            finalizers=self.finalizers,
            ownerReferences=self.owners,
        )

    def owners(self):
        kind = self.choice(["DaemonSet", "ReplicaSet", "StatefulSet"])
        return [OWNER | {"kind": kind, "controller": self.random() < 0.6}]

    def finalizers(self):
        return [f"example.com/{name}" for name in self.some(NAMES)]

    def metadata_patch(self):
        return self.parts(
            0.25,
            labels=lambda: self.map_patch(LABEL_VALUES),
            annotations=lambda: self.map_patch(TEXTS),
            finalizers=lambda: self.finalizers() or ["example.com/b"],
            **{"$deleteFromPrimitiveList/finalizers": lambda: ["example.com/a", "example.com/c"]},
        ) | self.parts(0.05, ownerReferences=lambda: None)

    def map_patch(self, values):
        return self.one(
            *[lambda: self.map_of([*values, None])] * 4,
            lambda: self.map_of(values) | {"$patch": "replace"},
            lambda: None,
        )

    def list_patch(self, entries, deletion):
        directive = self.choice([None, None, None, None, "append", "replace", "delete"])
        if directive == "delete":
            return [{"$patch": "delete", **deletion}, *entries]
        return [{"$patch": directive}, *entries] if directive else entries or None

    def test(self, depth, *place):
        if depth == 0 or self.random() < 0.3:
            return self.simple_test(*place)
        form = self.choice(["!({0})", "({0}) && ({1})", "({0}) || ({1})", "!(({0}) || ({1}))"])
        return form.format(self.test(depth - 1, *place), self.test(depth - 1, *place))


class PodMaker(Maker):
    resource = "pods"

    def object(self):
        containers = [self.container(name) | {"image": "i"} for name in self.sample(NAMES, 3)]
        initial = {"name": "init", "image": "i", "resources": self.resources()}
        spec = self.parts(
            0.45,
            tolerations=lambda: [self.toleration(key) for key in self.some(KEYS)],
            nodeSelector=lambda: self.map_of(LABEL_VALUES),
            priorityClassName=lambda: self.choice(["", *CLASSES]),
            schedulerName=lambda: self.choice(["", "a"]),
            hostPID=lambda: self.choice([True, False]),
            automountServiceAccountToken=lambda: self.choice([True, False]),
            terminationGracePeriodSeconds=lambda: self.choice([0, 7]),
            securityContext=lambda: self.parts(0.7, runAsUser=lambda: self.choice([0, 7])),
            hostAliases=self.aliases,
            imagePullSecrets=self.pull_secrets,
            initContainers=lambda: [initial],
            volumes=lambda: [self.volume(name) for name in self.some(NAMES)],
        )
        roomy = [{"limits": {"cpu": 8}}, {"requests": {"cpu": 8}}, {"limits": {"memory": "1Gi"}}]
        spec |= self.parts(0.2, resources=lambda: self.choice(roomy))
        spec |= self.one(dict, lambda: {"nodeName": "a"}, lambda: {"schedulingGates": self.gates()})
        for volume in spec.get("volumes", [])[:1]:
            containers[0]["volumeMounts"] = [{"name": volume["name"], "mountPath": "/own"}]
        spec["containers"] = containers[: self.randint(1, 3)]
        return {"apiVersion": "v1", "kind": "Pod", "metadata": self.metadata(), "spec": spec}

    def container(self, name):
        return {"name": name} | self.parts(
            0.5,
            args=lambda: self.some(TEXTS),
            env=self.variables,
            ports=self.ports,
            tty=lambda: self.choice([True, False]),
            workingDir=self.text,
            resources=self.resources,
            livenessProbe=self.probe,
            securityContext=lambda: {"seccompProfile": self.profile()},
        )

    def resources(self):
        low, high = (CPUS[at] for at in sorted(self.choices(range(len(CPUS)), k=2)))
        given = self.parts(0.6, requests=lambda: {"cpu": low}, limits=lambda: {"cpu": high})
        if self.random() < 0.25:
            given["limits"] = given.get("limits", {}) | {GPU: self.choice([1, 2])}
        return given

    def resources_patch(self):
        kind = self.choice(["requests", "limits"])
        return self.one(
            *[self.resources] * 4,
            lambda: {kind: {GPU: self.choice([1, 2, None])}},
            lambda: {kind: self.choice([None, {"cpu": None}])},
            lambda: None,
        )

    def variables(self):
        sources = [{"fieldRef": {"fieldPath": "metadata.name"}}, {"secretKeyRef": SECRET_KEY}]
        settings = [{"valueFrom": each} for each in sources * 3] + [{"value": t} for t in TEXTS]
        settings += [{"value": f"$({one})$({other})"} for one in NAMES for other in "ad"]
        names = self.some(NAMES, 4) + self.some(NAMES, 1)  # A name may repeat.
        return [{"name": name} | self.choice(settings) for name in names]

    def ports(self):
        protocols = [{}, {"protocol": "UDP"}]
        return self.some([{"containerPort": n} | each for n in (1, 2) for each in protocols])

    def aliases(self):
        return self.some([{"ip": f"192.0.2.{n}", "hostnames": [h]} for n in (1, 2) for h in "ab"])

    def pull_secrets(self):
        return [{"name": name} for name in self.some(["", *NAMES])]

    def probe(self):
        return self.choice([{"exec": {"command": ["a"]}}, {"tcpSocket": {"port": 1}}])

    def profile(self):
        return self.choice([{"type": "Unconfined"}, {"type": "Localhost", "localhostProfile": "a"}])

    def volume(self, name):
        sources = [{"emptyDir": {}}, {"secret": {"secretName": "s"}}, {"hostPath": {"path": "/a"}}]
        sources.append({"persistentVolumeClaim": {"claimName": "a"}})
        return {"name": name} | self.choice(sources)

    def gates(self):
        return [{"name": name} for name in self.some(NAMES, 4)]

    def toleration(self, key):
        return {"key": key} | self.one(
            lambda: {"operator": "Exists"},
            lambda: {"value": self.choice(["", "a"]), "effect": "NoSchedule"},
            lambda: {"operator": "Equal", "value": "a", "effect": "NoSchedule"},
            lambda: {"effect": "NoExecute", "tolerationSeconds": self.choice([0, 7])},
        )

    def patch(self):
        named = {"name": self.choice(NAMES)}
        tolerations = [self.toleration(key) for key in self.some(KEYS)]
        term = {"matchExpressions": [{"key": "a", "operator": "In", "values": ["a"]}]}
        required = {"nodeSelectorTerms": [{"$patch": "append"}, term]}
        spec = self.parts(
            0.22,
            tolerations=lambda: self.list_patch(tolerations, {"key": self.choice(KEYS)}),
            schedulingGates=lambda: self.list_patch(self.gates(), named),
            hostAliases=lambda: self.list_patch(self.aliases(), {"ip": "192.0.2.1"}),
            imagePullSecrets=lambda: self.list_patch(self.pull_secrets(), named),
            nodeSelector=lambda: self.map_patch(LABEL_VALUES),
            priorityClassName=lambda: self.choice([*CLASSES, None]),
            schedulerName=lambda: self.choice(["b", None]),
            hostPID=lambda: self.choice([True, False, None]),
            terminationGracePeriodSeconds=lambda: self.choice([0, 9, None]),
            securityContext=lambda: {"runAsUser": self.choice([0, None]), "seLinuxOptions": {}},
            affinity=lambda: {
                "nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": required}
            },
            volumes=lambda: self.list_patch(
                [{"emptyDir": None} | self.volume(name) for name in self.sample(NAMES, 2)], named
            ),
            initContainers=lambda: [
                {"name": self.choice(["a", "init", "setup"]), "image": "j"}
                | self.parts(0.5, resources=self.resources_patch)
            ],
        )
        kind = self.choice(["requests", "limits"])
        spec |= self.parts(0.1, resources=lambda: {kind: {"cpu": self.choice([2, 4, 9])}})
        spec |= self.first(spec, "initContainers")
        if self.random() < 0.4 and "initContainers" not in spec:
            spec["containers"] = list(map(self.container_patch, self.some(NAMES, 2) or ["a"]))
        return {"metadata": self.metadata_patch(), "spec": spec | {"subdomain": MARK}}

    def container_patch(self, name):
        appended = [{"$patch": "append"}, *self.some(TEXTS)]
        plain = {
            key: value for key, value in self.container(name).items() if key not in ("env", "ports")
        }
        patch = plain | self.parts(
            0.35,
            image=lambda: "j",
            resources=self.resources_patch,
            livenessProbe=lambda: {"timeoutSeconds": 5},
            args=lambda: self.choice([appended, None]),
            env=lambda: self.list_patch(self.variables(), {"name": self.choice(NAMES)}),
            ports=lambda: self.list_patch(self.ports(), {"containerPort": 1, "protocol": "UDP"}),
            volumeMounts=lambda: [{"name": self.choice(NAMES), "mountPath": "/a~/b"}],
        )
        return patch | self.first(patch, "env")

    def first(self, patch, field):
        entries = [each for each in patch.get(field) or () if each.get("$patch") != "delete"]
        names = [each.get("name") for each in entries]
        if not names or None in names or len(set(names)) < len(names) or self.random() < 0.6:
            return {}
        return {f"$setElementOrder/{field}": [{"name": name} for name in names]}

    def field(self):
        path, values = self.choice([
            ("metadata.name", ["", "a"]), ("spec.schedulerName", ["a", "default-scheduler"]),
            ("spec.hostNetwork", ["false"]), ("spec.hostPID", ["", "true", "false"]),
            ("spec.host", ["", "a"]), ("spec.terminationGracePeriodSeconds", ["0", "30"]),
        ])  # fmt: skip
        return path + self.choice(["=", "!="]) + self.choice(values)

    def simple_test(self, paths=POD_PATHS, start="object.", inner=None):
        def path(kind):
            whole = start + self.choice(paths[kind])
            found = LAST_KEY.fullmatch(whole)
            if not found or self.random() < 0.75:
                return whole
            holder, key = found[1], found[2].strip('"')
            return f"lookup({holder}, {self.literal(key)})"

        def constant():
            return self.literal(self.choice(CONSTANTS))

        def text():
            forms = ["{0}", "({0} || '')", "({0} || {1})", "({0} && {1})", "if({2}, {0}, {1})"]
            return self.choice(forms).format(path("text"), path("text"), constant())

        def texts():
            return self.literal(self.some(WORDS))

        def any_entry():
            name = inner or self.choice(list(ENTRY_PATHS)[:-1])
            fields, nested = ENTRY_PATHS[name]
            then = f".{self.choice(fields['text'])}" if nested and self.random() < 0.3 else ""
            return f"{start}{name}[?{self.test(1, fields, '', nested)}]{then}"

        sign = self.choice(["==", "!=", "<", "<=", ">", ">="])
        is_equality = sign in ("==", "!=")
        function = self.choice(["starts_with", "ends_with", "contains"])
        pattern = self.choice(["^a", "^$", "\\d", '"', "(?i)A$", "\\\\"])
        forms = [
            lambda: path(self.choice(list(paths))),
            lambda: f"{text()} {sign} {self.literal(self.choice(TEXTS if is_equality else WORDS))}",
            lambda: f"{text()} {sign} {text() if is_equality else '$.object.metadata.name'}",
            lambda: f"{path(self.choice(list(paths)))} == `null`",
            lambda: f"{function}({text()}, {self.literal(self.text())})",
            lambda: f'contains(`["a", 7, null]`, {text()})',
            lambda: f"regex_match({self.literal(pattern)}, {text()})",
            # What filling in parameters can leave.
            constant,
            lambda: f"if({constant()}, {path(self.choice(list(paths)))})",
            lambda: f"({constant()} || {text()}) == {self.literal(self.text())}",
            lambda: f"contains({texts()}, {text()})",
            lambda: f"{texts()}[?{function}($.object.metadata.namespace, @)]",
            lambda: f"{texts()}[?@ == lookup($.object.metadata.labels, 'a')]",
        ]
        if "number" in paths:
            forms.append(lambda: f"{path('number')} {sign} `{self.choice([0, 7, 7.5])}`")
            forms.append(lambda: f"regex_match('^0', {path('number')})")
        if "quantity" in paths:
            amount = self.choice(["`1`", "`0.5`", "quantity('100m')"])
            other = self.choice([amount, f"quantity({path('quantity')})"])
            forms += [lambda: f"quantity({path('quantity')}) {sign} {other}"] * 2
            forms.append(lambda: f"{amount} {sign} quantity({path('text')})")
            forms.append(lambda: f"keys({start}metadata.labels)[?contains(@, '/')]")
        if "flag" in paths:
            forms.append(lambda: f"{path('flag')} == {self.literal(self.random() < 0.5)}")
        if "list" in paths:
            forms.append(lambda: f"contains({path('list')}, {self.literal(self.text())})")
        return self.one(*forms, *([any_entry] * 2 if inner or start else []))


class VariableMaker(PodMaker):
    """Pods and patches that differ only in `env`, so that its references often meet."""

    made = 0

    def rule(self, name):
        container = {"name": "a", "image": "j"}
        container["env"] = self.list_patch(self.variables(), {"name": self.choice(NAMES)})
        spec = {"containers": [container | self.first(container, "env")], "subdomain": MARK}
        watch = {"resource": self.resource, "events": "ADMIT"}
        return {"name": name, "watch": watch, "triggers": {"patch": {"spec": spec}}}

    def object(self):
        self.made += 1  # The first lacks the container, and the last two match no rule.
        container = {"name": "b" if self.made == 1 else "a", "image": "i", "env": self.variables()}
        metadata = {"name": "a", "namespace": "kube-system" if self.made > 10 else "other"}
        spec = {"containers": [container]}
        return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}

    def variables(self):
        def value():
            return "".join(f"{self.choice(['$'] * 5 + ['$$'])}({n})" for n in self.some(names, 2))

        names = [*NAMES, "e"]
        return [{"name": n, "value": value()} for n in self.some(names, 5) + self.some(names, 1)]


class WidgetMaker(Maker):
    """A custom resource, in which any field may hold anything, but only LISTED a list."""

    resource = "widgets.admitted.example.com"

    def object(self):
        spec = {key: self.value(2, key) for key in self.some(KEYS, 4)} | self.parts(
            0.7, env=self.named, tolerations=self.tolerations
        )
        head = {"apiVersion": "admitted.example.com/v1", "kind": "Widget"}
        return head | {"metadata": self.metadata()} | self.parts(0.9, spec=lambda: spec)

    def scalar(self):
        return self.choice([*TEXTS[:6], 0, 7, 7.5, True, False])

    def value(self, depth, key=None):
        if depth == 0 or self.random() < 0.35:
            return self.scalar()
        if key == LISTED and self.random() < 0.8:
            return [self.value(depth - 1) for _ in range(self.randint(0, 3))]
        return {key: self.value(depth - 1, key) for key in self.some(KEYS)}

    def named(self):
        values = [7, "a", *(f"$({name})" for name in NAMES)]
        return [
            {"name": name, "a": self.value(1)} | self.parts(0.7, value=lambda: self.choice(values))
            for name in sorted(self.some(NAMES, 4))
        ]

    def tolerations(self):
        forms = [{}, {"operator": "Equal"}, {"operator": "Exists"}, {"value": ""}, {"value": "a"}]
        return [{"key": key} | self.choice(forms) for key in self.some(KEYS)]

    def patch(self):
        spec = {key: self.value_patch(2, key) for key in self.some(KEYS)} | self.parts(
            0.4,
            env=lambda: self.list_patch(self.named(), {"name": self.choice(NAMES)}),
            tolerations=lambda: self.list_patch(self.tolerations(), {"key": self.choice(KEYS)}),
        )
        return {"metadata": self.metadata_patch(), "spec": spec | {"subdomain": MARK}}

    def value_patch(self, depth, key):
        entries = [{"$patch": self.choice(["append", "replace"])}, self.value(1), self.scalar()]
        if depth == 0 or key == LISTED or self.random() < 0.5:
            return self.choice([None, self.scalar(), entries, [], {"$patch": "delete"}])
        changes = {key: self.value_patch(depth - 1, key) for key in self.some(KEYS)}
        return changes | ({"$patch": "replace"} if self.random() < 0.2 else {})

    def field(self):
        return f"metadata.name{self.choice(['=', '!='])}{self.choice(['', 'a'])}"

    def simple_test(self, start="object.spec"):
        def path():
            keys = self.choices(KEYS, k=self.choice([start != "@", 1, 2]))
            steps = "".join(f".{json.dumps(key)}" for key in keys)
            return start + steps.replace(f'"{LISTED}".', f'"{LISTED}"[0].')

        function = self.choice(["starts_with", "ends_with", "contains"])
        return self.one(
            path,
            lambda: f"{path()} {self.choice(['==', '!='])} {self.literal(self.value(1))}",
            lambda: f"{path()} == {path()}",
            lambda: f"({path()} || {path()}) == {self.literal(self.scalar())}",
            lambda: f"{path()} {self.choice('<>')} {self.literal(self.choice(['a', 1]))}",
            lambda: f"{function}({path()}, {self.literal(self.choice(['', 'a']))})",
            lambda: f"contains({path()}, {path()})",
            lambda: f"quantity({path()}) {self.choice(['<', '>=', '==', '!='])} `7`",
            lambda: f"regex_match('^[a07]', {path()})",
            lambda: f"{path()}[?{self.test(1, '@')}]" if start != "@" else path(),
        )
