"""`create`: makes an object unless it exists."""

from eventrules.language.rules.trigger_syntax import TriggerSyntax
from eventrules.planning.actions import Action, ApiWrite
from eventrules.planning.triggers.interface import Call, Reach, TriggerKind
from eventrules.planning.triggers.manifests import (
    check_manifest,
    existing,
    manifest_schema,
    render_manifest,
)


def plan(call: Call) -> Action:
    manifest = render_manifest(call)
    ref = manifest.ref
    if live := existing(call, manifest):
        # An earlier firing may have made it from Secret data.
        shown = None if call.scope.holds_secrets else live
        return Action(ref, None, shown, shown, note="it exists")
    write = ApiWrite("POST", manifest.resource, ref.namespace, "", manifest.object)
    return Action(ref, write, after=manifest.object)


KIND = TriggerKind(
    TriggerSyntax(
        "create",
        manifest_schema("An object to create, unless it exists."),
        takes_target=False,
        takes_owned=True,
        check=check_manifest,
    ),
    plan,
    Reach.MANIFEST,
    verbs=("create",),
)
