"""The `k8s` trigger, and `argoWorkflow` where it only creates a Workflow."""

from dataclasses import replace
from typing import Any

from eventrules.analysis.guesses import is_built_in
from eventrules.argo.expressions import payload
from eventrules.argo.expressions.text import spell
from eventrules.argo.fields import Field
from eventrules.argo.parameters import IDENTITY_PATHS, TriggerBinding, filled_in
from eventrules.argo.sources.resource import read_resource
from eventrules.argo.triggers.patches import PatchWriter, edit_in_place
from eventrules.argo.triggers.targets import locate, read_content, resource_of
from eventrules.kube.field_types import shape_of
from eventrules.kube.merge.directives import is_directive
from eventrules.kube.objects import is_namespace
from eventrules.kube.validation.fields import field_faults
from eventrules.language.expressions.placeholders import has_placeholder
from eventrules.language.selectors import is_label_value

_KEYS = ("source", "operation", "parameters", "group", "version", "resource")
_MERGE = "application/merge-patch+json"
_STRATEGIC = "application/strategic-merge-patch+json"
_JSON = "application/json-patch+json"
_APPLY = "application/apply-patch+yaml"
_ARGO_COMMANDS = (
    *("submit", "submit-from", "resubmit", "resume"),
    *("retry", "suspend", "terminate", "stop"),
)
_ORPHANING = ("jobs.batch", "replicationcontrollers")  # Unless a delete asks otherwise.

Keys = dict[str, Any]


def translate_k8s(binding: TriggerBinding, field: Field) -> Keys:
    binding.notes.add_ignored(field, *_KEYS, "patchStrategy", "liveObject")
    operation = field["operation"].choice(("create", "update", "patch", "delete"), "create")
    strategy = field["patchStrategy"].choice((_MERGE, _STRATEGIC, _JSON, _APPLY), _MERGE)
    is_json_patch = operation == "patch" and strategy == _JSON
    write = _Write(binding, field, operation, may_be_list=is_json_patch)
    if operation == "create":
        return write.create()
    if is_json_patch:
        difference = "Argo can send no list of operations, so its JSON patches fail"
        binding.notes.add_wider(field["patchStrategy"], f"{difference}; the rule's go through")
        if write.operations:
            return write.json_patch()
    if not write.target.name:
        write.manifest_field["metadata"]["name"].refuse("it is missing", "add it")
    if operation == "delete":
        return write.delete()
    if operation == "patch" and strategy == _APPLY:
        return write.apply()
    return write.patch(strategic=operation == "patch" and strategy == _STRATEGIC)


def translate_workflow(binding: TriggerBinding, field: Field) -> Keys:
    binding.notes.add_ignored(field, *_KEYS, "args")
    if field["operation"].choice(_ARGO_COMMANDS, "submit") != "submit":
        field["operation"].refuse("of the argo command's operations, only submit is translated")
    if field["args"]:
        field["args"].refuse("arguments of the argo command have no translation")
    binding.notes.add(field, "the rule creates the Workflow without the checks of `argo submit`")
    write = _Write(binding, field, "create")
    if (kind := write.manifest_field["kind"]).text() != "Workflow":
        kind.refuse("`argo submit` takes only a Workflow", "to create this, use a k8s trigger")
    return write.create()


class _Write:
    """The manifest or the list of operations of one trigger, with its parameters filled in."""

    def __init__(
        self, binding: TriggerBinding, field: Field, operation: str, *, may_be_list: bool = False
    ) -> None:
        live = operation == "update" and field["liveObject"].flag()
        self._binding, self._field, self._live = binding, field, live
        given = read_content(field["source"], binding.notes)
        outer = list(binding.outer_parameters(str(field.path[-1]), "source", "resource"))
        if outer and field["source"]["inline"]:
            outer[0].field.refuse("Argo reads the inline manifest, and not this one")
        self._inner = list(binding.parameters(field["parameters"]))
        self._parameters = outer if live else outer + self._inner
        self.operations = None
        if may_be_list and given and isinstance(given.value, list):
            edits = [each for each in self._parameters if each.dest not in IDENTITY_PATHS]
            self.operations = filled_in(given.value, edits)
            self._parameters = [each for each in self._parameters if each.dest in IDENTITY_PATHS]
            given = replace(given, value={"metadata": {}})  # The parameters name the object.
            watched = None if field["resource"] else binding.watched
            resource = watched.resource if watched else read_resource(field)
        else:
            resource = resource_of(field, given, binding.watched)
        self.manifest_field = given
        self._manifest = filled_in(given.value, self._parameters)
        for key in ("apiVersion", "kind"):
            if self._manifest.get(key) != given[key].value:
                given[key].refuse("a parameter sets this, and a rule's kinds are literal")
        creates = operation == "create"
        self.target = locate(binding, given, resource, self._manifest, creates=creates)
        self._is_watched = self.target.is_watched(binding.watched)

    def create(self) -> Keys:
        binding, labels = self._binding, {}
        if not binding.source.origin.is_old:
            trigger = binding.trigger["template"]["name"].text()
            names = {"sensor": binding.sensor.name, "trigger": trigger}
            labels = {f"events.argoproj.io/{k}": v for k, v in names.items() if is_label_value(v)}
        return self._rule([{"create": self._checked(self._placed(labels))}])

    def apply(self) -> Keys:
        self._binding.notes.add_wider(
            self._field["patchStrategy"],
            "Argo names no field manager, so the server refuses its applies; the rule's go through",
        )
        return self._rule([{"apply": self._checked(self._placed({}))}])

    def json_patch(self) -> Keys:
        if not self.target.name:
            self._field["parameters"].refuse(
                "nothing names the object to patch", "add a parameter with dest: metadata.name"
            )
        return self._on_target({"jsonPatch": spell(self.operations)})

    def delete(self) -> Keys:
        notes, options = self._binding.notes, {}
        if str(self.target.resource) in _ORPHANING:
            options["propagationPolicy"] = "Orphan"
            notes.add(
                self._field["operation"],
                "as in Argo, this leaves the object's pods behind",
                "to delete them too, remove propagationPolicy",
            )
        for parameter in self._parameters:
            if parameter.dest not in IDENTITY_PATHS:
                cause = "a delete does not use this, yet Argo fires only if the event supplies it"
                parameter.field.refuse(cause, "make it a data filter, or remove it")
        if not self._binding.trigger["rateLimit"]:
            difference = "a rule with no limit earns one delete a second, and saves up to 60"
            notes.add(self._field["operation"], difference, "set `limit` for another pace")
        return self._on_target({"delete": options})

    def patch(self, *, strategic: bool) -> Keys:
        resource, notes = self.target.resource, self._binding.notes
        if strategic and not is_built_in(resource.group):
            notes.add_wider(
                self._field["patchStrategy"],
                "the server refuses Argo's strategic patches of custom resources; the rule's work",
            )
        writer = PatchWriter(self.manifest_field, resource, notes, strategic=strategic)
        if self._live:
            live = payload.body(shape_of(resource), "object" if self._is_watched else "target")
            return self._on_target(edit_in_place(self._inner, live, writer))
        rule = self._on_target({"patch": self._checked(writer.write(self._manifest))})
        # Argo creates an object that it does not find.
        if not self._is_watched:
            missing = "!target"
        elif "DELETE" in self._binding.events:
            missing = "event == 'DELETE'"
        else:
            return rule
        manifest = self._placed({})
        if not _has_directive(manifest):
            rule["triggers"].append({"when": missing, "create": manifest})
        return rule

    def _on_target(self, action: Keys) -> Keys:
        if self._is_watched:
            return {"triggers": [action]}
        context = {"target": {"get": self.target.lookup()}}
        return self._rule([{"target": "target", **action}]) | {"context": context}

    def _rule(self, triggers: list[Keys]) -> Keys:
        is_itself = is_namespace(self.target.resource) and not self._binding.watched
        if not has_placeholder(self.target.name if is_itself else self.target.namespace):
            return {"triggers": triggers}
        field = self.manifest_field["metadata"]["name" if is_itself else "namespace"]
        notes = self._binding.notes
        fix = "list the namespaces that you expect in allowNamespaces"
        if self._binding.watched:
            notes.add(
                field, "as in Argo, whoever can edit a watched object chooses the namespace", fix
            )
        else:
            difference = "the sender chooses the namespace, and no Sensor's account limits it now"
            notes.add_wider(field, difference, fix)
        return {"allowNamespaces": ["*"], "triggers": triggers}

    def _placed(self, labels: dict[str, str]) -> Keys:
        manifest: Keys = spell(self._manifest)
        metadata = manifest["metadata"]
        for key in ("name", "namespace", "creationTimestamp"):
            if not metadata.get(key):
                metadata.pop(key, None)
        metadata["namespace"] = self.target.namespace
        if not self.target.namespace:
            del metadata["namespace"]
        if labels and isinstance(own := metadata.get("labels") or {}, dict):
            metadata["labels"] = own | labels
        return manifest

    def _checked(self, spelled: Keys) -> Keys:
        """Argo lets the server drop an unknown field, where a rule's write would be refused."""
        given = self.manifest_field
        for path, cause, fix in field_faults(self.target.resource, spelled):
            Field(given.document, (*given.path, *path), None).refuse(cause, fix)
        return spelled


def _has_directive(tree: Any) -> bool:
    if isinstance(tree, dict):
        return any(is_directive(key) or _has_directive(value) for key, value in tree.items())
    return isinstance(tree, list) and any(map(_has_directive, tree))
