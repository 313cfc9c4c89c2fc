"""Random ADMIT rules with loops, conditions, context values and placeholders."""

from tests.live.admission.generated import (
    CPUS,
    ENTRY_PATHS,
    GPU,
    KEYS,
    LISTED,
    MARK,
    NAMES,
    TEXTS,
    PodMaker,
    WidgetMaker,
)

IMAGES = ["i", "a/b:1", "a.b:5000/c/d@sha256:0a", "A/É", "b.c/a"]
PARTS = ["a", "b", "/", ":", ".", "-", "A", ""]
PATTERNS = ["[a-z]+", "^[^/]*/", "[0-9]*", ":.*$", "é|$"]
OF_POD = [
    "object.metadata.namespace",
    "object.metadata.name",
    "object.spec.containers[0].image",
    *(f'object.metadata.{part}."{key}"' for part in ("labels", "annotations") for key in KEYS[:2]),
]
OF_ITEM = ["item.name", "item.name", "item.image", "item.image", "item.workingDir", "item.args[0]"]
OWN = "{{ item.name }}"


class Computing:
    """Expressions for a text, from the paths in `self.paths`."""

    def word(self):
        return self.literal(self.choice(PARTS))

    def computed(self, depth=2):
        if depth == 0 or self.random() < 0.3:
            return self.choice(self.paths)

        def inner():
            return self.computed(depth - 1)

        def other():
            return inner() if self.random() < 0.2 else self.word()

        return self.one(
            *[lambda: f"({inner()} || {other()})"] * 3,
            lambda: f"({inner()} && {inner()})",
            lambda: f"if({self.condition(depth - 1)}, {inner()}, {other()})",
            lambda: f"if({self.condition(depth - 1)}, {inner()})",
            lambda: f"concat({inner()}, {other()})",
            lambda: f"replace_all({inner()}, {other()}, {other()})",
            lambda: f"{self.choice(['trim_prefix', 'trim_suffix'])}({inner()}, {other()})",
            lambda: f"to_lower({inner()})",
            lambda: f"split({inner()}, {other()})[{self.choice([0, 0, 1, -1, -2])}]",
            lambda: f"regex_find({self.literal(self.choice(PATTERNS))}, {inner()})",
        )

    def condition(self, depth=1):
        return self.one(
            lambda: self.computed(depth),
            lambda: f"!({self.computed(depth)})",
            lambda: f"{self.computed(depth)} {self.choice(['==', '!='])} {self.word()}",
            lambda: f"{self.computed(depth)} != `null`",
            lambda: f"contains({self.computed(depth)} || '', {self.word()})",
        )

    def placeholder(self, *, optional=0.4):
        if self.random() < optional:
            return self.choice(["", "", "a-"]) + f"{{{{? {self.computed()} }}}}"
        value = self.choice(["{0}", "{0} || 'b'", "{0} || 'b'"]).format(self.computed())
        return self.choice(["", "", "a"]) + f"{{{{ {value} }}}}" + self.choice(["", "", "-b"])

    def name(self):
        """Valid for any entry, and often the same for two items."""
        found = f"regex_find('[a-d]', {self.choice(self.paths)}) || 'a'"
        return self.one(lambda: self.choice(NAMES), lambda: f"{{{{ {found} }}}}")

    def rule(self, name):
        self.paths = self.of_object
        context = {"one": self.placeholder(), "more": {"a": "b"}}
        self.paths = self.shared = [*self.of_object, "one", "one", "more.a", "more.c"]
        when = self.parts(0.2, when=self.condition)
        triggers = [self.trigger() for _ in range(self.randint(1, 3))]
        return {
            "name": name,
            "watch": {"resource": self.resource, "events": "ADMIT"},
            "context": {key: {"value": value} for key, value in context.items()},
            "filter": when,
            "triggers": [{"patch": {"spec": {"subdomain": MARK}}}, *triggers],
        }

    def metadata_patch(self):
        def entries():
            key = self.one(lambda: self.choice(KEYS), lambda: self.choice(["", "x/"]) + self.name())
            return {key: self.one(self.placeholder, self.placeholder, lambda: "a", lambda: None)}

        return self.parts(0.15, labels=entries, annotations=entries)


class PodLoopMaker(Computing, PodMaker):
    of_object = OF_POD

    def object(self):
        made = super().object()
        if made["metadata"]["namespace"] == "kube-system" and self.random() < 0.5:
            made["metadata"]["namespace"] = "other"
        for each in made["spec"]["containers"]:
            each["image"] = self.choice(IMAGES)
            if self.random() < 0.15:
                each["securityContext"] = {"capabilities": {"add": ["CAP_SYS_ADMIN"]}}
        return made

    def trigger(self):
        field = self.choice(["containers"] * 6 + ["initContainers", "volumes", None, None])
        self.paths, trigger = self.shared, {}
        if field:
            fields, nested = ENTRY_PATHS["spec.containers"]
            test = self.test(1, fields, "", nested) if field != "volumes" else "hostPath"
            trigger["forEach"] = f"object.spec.{field}" + self.choice(["", "", "[]", f"[?{test}]"])
            self.paths = [
                *self.shared[2::2],
                *(OF_ITEM if field != "volumes" else ["item.name"]) * 2,
            ]
        trigger |= self.parts(0.4, when=self.condition)
        spec = self.shared_patch()
        if field == "volumes":
            spec["volumes"] = [
                self.choice([{"$patch": "delete"}, {"emptyDir": {}}]) | {"name": OWN}
            ]
        elif self.random() < 0.85:
            names = [OWN] * 8 * bool(field) + ["a", "{{ object.spec.containers[0].name }}"]
            spec[field or "containers"] = [{"name": self.choice(names)} | self.container_change()]
        return trigger | {"patch": {"metadata": self.metadata_patch(), "spec": spec}}

    def shared_patch(self):
        def toleration():
            return {"key": self.name(), "value": self.choice(["a", "{{ one || '' }}"])}

        return self.parts(
            0.08,
            volumes=lambda: [{"name": self.name(), "secret": {"secretName": self.name()}}],
            imagePullSecrets=lambda: self.list_patch([{"name": self.name()}], {"name": "e"}),
            tolerations=lambda: self.one(
                lambda: [toleration()], lambda: [{"$patch": "delete", "key": self.name()}]
            ),
            nodeSelector=lambda: {self.name(): self.choice([self.placeholder(), None])},
            schedulingGates=lambda: [{"name": self.name()}],
            hostname=self.placeholder,
            priorityClassName=lambda: "low",
            terminationGracePeriodSeconds=lambda: "{{? object.spec.securityContext.runAsUser }}",
        )

    def container_change(self):
        def variable():
            source = {"valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}
            values = [self.placeholder(), self.text(), f"$({self.choice(NAMES)})"]
            settings = [source, *({"value": each} for each in values)]
            return {"name": self.name()} | self.choice(settings)

        def variables():
            deletion = [{"$patch": "delete", "name": "d"}] * (self.random() < 0.2)
            return deletion + [variable() for _ in range(self.randint(not deletion, 2))]

        def amounts():
            cpu = self.one(lambda: self.choice([*CPUS, None]), self.amount, self.amount)
            return self.choice([{"cpu": cpu}] * 5 + [{GPU: self.choice([1, self.amount()])}])

        return self.parts(
            0.22,
            image=lambda: self.placeholder(optional=0.2),
            workingDir=lambda: self.choice([self.placeholder(), None]),
            args=lambda: [{"$patch": self.choice(["append", "replace"])}, self.placeholder()],
            env=variables,
            envFrom=lambda: [{"$patch": "append"}, {"configMapRef": {"name": self.name()}}],
            resources=lambda: self.parts(0.6, requests=amounts, limits=amounts),
            volumeMounts=lambda: [{"name": self.name(), "mountPath": "/" + self.name()}],
            securityContext=lambda: {"allowPrivilegeEscalation": False},
        ) or {"tty": True}

    def amount(self):
        holder = "item" if "item.name" in self.paths else "object.spec.containers[0]"
        request, limit = (f"{holder}.resources.{kind}.cpu" for kind in ("requests", "limits"))
        return self.choice([
            f"{{{{? {limit} }}}}",
            f"{{{{ {request} || '750m' }}}}",
            f"{{{{? if(!({request}), `1`) }}}}",
            f"{{{{ if(quantity({limit}) < quantity('1'), {limit}, '1') }}}}",
            "{{? object.metadata.labels.a }}",
        ])  # fmt: skip


class WidgetLoopMaker(Computing, WidgetMaker):
    of_object = ("object.metadata.namespace", "object.spec.a", 'object.spec."in".a')

    def object(self):
        made = super().object()
        if "spec" in made and self.random() < 0.7:
            made["spec"]["a"] = self.choice(TEXTS)
        return made

    def trigger(self):
        field = self.choice(["env", "tolerations", f'"{LISTED}"', None])
        of_item = {"env": ["item.name", "item.value"], "tolerations": ["item.key"], None: []}
        self.paths = [*self.shared, *of_item.get(field, ["item"]) * 4]
        trigger = {"forEach": f"object.spec.{field}"} if field else {}
        spec = self.parts(
            0.3,
            out=lambda: {self.name(): self.one(self.placeholder, lambda: None)},
            copy=lambda: f"{{{{? {self.choice(self.paths)} }}}}",
            env=lambda: [{"name": self.name(), "b": self.placeholder()}],
            tolerations=lambda: [{"key": self.name()}],
        )
        patch = {"metadata": self.metadata_patch(), "spec": spec or {"copy": self.placeholder()}}
        return trigger | self.parts(0.4, when=self.condition) | {"patch": patch}
