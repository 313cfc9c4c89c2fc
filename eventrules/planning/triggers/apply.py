"""`apply`: server-side apply."""

from eventrules.kube.merge.apply import apply_conflicts, preview_apply
from eventrules.kube.objects import Located, Object, uid_of
from eventrules.language.rules.trigger_syntax import TriggerSyntax
from eventrules.planning.actions import APPLY_PATCH, STRICT, Action, ApiWrite, TargetError
from eventrules.planning.queries import GetObject, apply_source
from eventrules.planning.triggers.interface import Call, Reach, TriggerKind
from eventrules.planning.triggers.manifests import (
    check_manifest,
    existing,
    manifest_schema,
    render_manifest,
)
from eventrules.planning.triggers.writes import (
    as_served,
    preconditions,
    subresource_option,
    with_schema,
)


def plan(call: Call) -> Action:
    manifest = render_manifest(call)
    ref, body, part = manifest.ref, manifest.object, call.trigger.subresource
    manager = call.trigger.options.get("fieldManager", f"eventrules-{call.scope.rule.name}")
    params = {**STRICT, "fieldManager": manager}
    if call.trigger.options.get("force"):
        params["force"] = "true"
    # On the watched object it is a patch like any other, and must not undo an unseen deletion.
    is_watched = ref == call.watched.ref and call.watched.uid not in call.deleted
    tied_to = call.watched if is_watched else None
    is_followed = bool(call.trigger.options.get("watch"))
    live = tied_to.object if tied_to else (_followed if is_followed else existing)(call, manifest)
    compares = call.previewing or is_followed
    after = _predict(call, manifest, live, manager) if compares or tied_to else None
    if compares and after == live:
        return Action(ref, None, live, live)
    if tied_to:
        body = {**body, "metadata": {**manifest.metadata, **preconditions(tied_to)}}
    write = ApiWrite(
        "PATCH",
        manifest.resource,
        ref.namespace,
        ref.name,
        body,
        APPLY_PATCH,
        part,
        params,
        tied_to,
    )
    # An earlier trigger may have made it, which a preview does not see.
    is_in_doubt = part and call.previewing and live is None
    return Action(ref, write, live, after, "fails unless the object exists" if is_in_doubt else "")


def _followed(call: Call, manifest: Located) -> Object | None:
    ref = manifest.ref
    query = GetObject(manifest.resource, ref.namespace, ref.name, source=apply_source(call.index))
    found: Object | None = call.scope.facts.ask(query)
    return None if found is None or uid_of(found) in call.deleted else found


def _predict(call: Call, manifest: Located, live: Object | None, manager: str) -> Object:
    served = as_served(manifest.resource, manifest.object, call)
    resource = with_schema(served, manifest.object, call.scope.facts)
    subresource = call.trigger.subresource
    if call.previewing and live and not call.trigger.options.get("force"):
        taken = apply_conflicts(resource, live, manifest.object, manager, subresource)
        if taken:
            is_secret = call.scope.holds_secrets  # The name may come from Secret data too.
            fields = "some fields" if is_secret else ", ".join(taken)
            cause = f"another manager owns {fields}: leave them out, or set force: true"
            raise TargetError(cause, (call.watched if is_secret else manifest).ref)
    return preview_apply(resource, live, manifest.object, manager, subresource)


KIND = TriggerKind(
    TriggerSyntax(
        "apply",
        manifest_schema("An object to create or update by server-side apply."),
        options={
            "fieldManager": {
                "type": "string",
                "minLength": 1,
                "description": "The owner of the applied fields. Default: eventrules-<rule>.",
            },
            "force": {"type": "boolean", "description": "Take fields over from other managers."},
            "watch": {
                "type": "boolean",
                "x-also-field": True,
                "description": "For SYNC: fire again when the object is deleted or changed.",
            },
            **subresource_option(["status"], "Write the object's status, and nothing else."),
        },
        takes_target=False,
        takes_owned=True,
        check=check_manifest,
    ),
    plan,
    Reach.MANIFEST,
    verbs=("create", "patch"),
)
