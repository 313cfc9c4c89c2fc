"""The `webhook`, `github` and `gitlab` events, as a rule's `watch.webhook`."""

from dataclasses import replace
from typing import Any

from eventrules.argo.expressions import jmes
from eventrules.argo.expressions.jmes import Value
from eventrules.argo.expressions.payload import PayloadPart
from eventrules.argo.expressions.request import Body, GoHeaders, header
from eventrules.argo.expressions.text import spell
from eventrules.argo.fields import Field, Notes
from eventrules.argo.inventory import Origin, server_of
from eventrules.argo.sources.source import DeliveredSource, event_context, metadata_entry
from eventrules.argo.variables import from_env
from eventrules.language.rules.webhook_reader import WEBHOOK_PATH
from eventrules.planning.deliveries import MAX_BODY_BYTES

_TLS_KEYS = ("serverCertSecret", "serverKeySecret", "serverCertPath", "serverKeyPath")
_SERVER_KEYS = (
    *("endpoint", "method", "port", "url", "metadata", "authSecret", "maxPayloadSize"),
    *_TLS_KEYS,
)
_SENDER_KEYS = ("webhook", "metadata", "filter", "events", "deleteHookOnFinish")
# Beside the secret, they only tell Argo which hook to register.
_OWN_KEYS = {
    "github": (
        *("webhookSecret", "id", "owner", "repository", "repositories", "organizations"),
        *("apiToken", "githubApp", "insecure", "active", "contentType"),
        *("githubBaseURL", "githubUploadURL"),
    ),
    "gitlab": (
        *("secretToken", "projectID", "projects", "groups", "accessToken"),
        *("enableSSLVerification", "gitlabBaseURL"),
    ),
}
_SECRET_KEYS = {"webhook": "authSecret", "github": "webhookSecret", "gitlab": "secretToken"}
_SENDERS = {"github": "GitHub", "gitlab": "GitLab"}
_GITHUB_FIELDS = ("X-GitHub-Event", "X-GitHub-Delivery")  # Argo copies these into the body.

_BODY = "request.body"
_IS_FORM = f"{header('Content-Type').code} == 'application/x-www-form-urlencoded'"
# Argo makes a list of each field of a form, and reads any other type as JSON.
_WEBHOOK_BODY = jmes.call(
    "if",
    _IS_FORM,
    f"merge_all(items({_BODY}, 'k', 'v')[].object_from_lists([k], [to_array(v)]))",
    f"if(type({_BODY}) == 'string', parse_json({_BODY}), {_BODY})",
)
# The engine unwraps GitHub's form only where it has checked GitHub's signature.
_UNSIGNED_GITHUB_BODY = jmes.call("if", _IS_FORM, f"parse_json({_BODY}.payload)", _BODY)
_ID = f"hash([{_BODY}, request.time])"


def read_request(origin: Origin, notes: Notes) -> DeliveredSource:
    event = origin.event
    if origin.kind == "webhook":
        server = event.only(*_SERVER_KEYS, "filter")
        _check_method(server["method"], notes)
    else:
        server = event.only(*_SENDER_KEYS, *_OWN_KEYS[origin.kind])["webhook"].only(*_SERVER_KEYS)
    path = _path(origin, server, notes)
    auth = _auth(origin, server, notes)
    _note_sender(origin, path, notes)
    _note_server(server, notes)
    values = {}
    if origin.kind == "webhook":
        values["body"] = Value(_WEBHOOK_BODY)
    elif origin.kind == "github" and not event["webhookSecret"]:
        values["body"] = Value(_UNSIGNED_GITHUB_BODY)
    body = "body" if values else _BODY
    data = _data(origin, body)
    return DeliveredSource(
        origin,
        data,
        event_context(origin, _ID, "request.time"),
        log_line=f"{{{{ to_json({body}) }}}}",
        watch={"webhook": {"path": path, "auth": auth}},
        when=Value(body).exists() if values else [],
        values=values,
        inexact={
            data.value.code: "the whole event has no headers here, since only named ones are kept",
            _ID: "the event's id is a hash of the body and the second here, so it can repeat",
        },
    )


def _data(origin: Origin, body: str) -> PayloadPart:
    copied = _GITHUB_FIELDS if origin.kind == "github" else ()
    fields = {name: Value(f"({header(name).code} || '')", is_text=True) for name in copied}
    headers = "header" if origin.kind == "webhook" else "headers"
    entries = {"body": Body.named(body, fields), **metadata_entry(origin.event)}
    whole = PayloadPart.of(entries | {headers: PayloadPart(Value.of({}))})
    return replace(whole, entries=entries | {headers: GoHeaders.whole()})


def _check_method(method: Field, notes: Notes) -> None:
    """Of the three kinds, only `webhook` compares it with the request's."""
    if method.text() == "POST":
        return
    if method.text().upper() not in ("", "POST"):
        method.refuse("a rule takes only POST", "have the sender POST, and write `method: POST`")
    notes.add_wider(
        method,
        "unless this is POST, Argo since v1.8 refuses every POST; the rule takes them",
        "drop the rule if the endpoint is not in use",
    )


def _path(origin: Origin, server: Field, notes: Notes) -> str:
    """All rules share one port, where two events on one path would hear each other's requests."""
    endpoint = server["endpoint"]
    if not WEBHOOK_PATH.fullmatch(path := endpoint.required()):
        endpoint.refuse("this is no plain path", "start with /, and use letters, digits and -._~/")
    for other in origin.on_same_path:
        is_same_pod = (
            other.document is server.document and other.path[:-2] == origin.event.path[:-2]
        )
        if is_same_pod and server_of(other)["port"].value == server["port"].value:
            cause = f"the event {other.path[-1]} has this path and port, and Argo serves only one"
            endpoint.refuse(cause, "give each a path of its own")
    if not origin.on_same_path:
        return path
    prefix = "/".join(filter(None, (origin.qualifier, origin.publisher.name, origin.name)))
    other = origin.on_same_path[0]
    notes.add(
        endpoint,
        f"the event at {other.document.position(*other.path)} has this path too, and all rules"
        f" share one port, so this one's path is /{prefix}{path}",
        "change the sender's URL, or rewrite the path in your ingress",
    )
    return f"/{prefix}{path}"


def _auth(origin: Origin, server: Field, notes: Notes) -> Any:
    own, bearer = origin.event[_SECRET_KEYS[origin.kind]], server["authSecret"]
    if own and bearer and own.path != bearer.path:
        bearer.refuse(f"a rule checks one credential, and {own.path[-1]} is another", "keep one")
    if not (secret := own or bearer):
        kind = {"github": "{github: {fromEnv: NAME}}", "gitlab": "a `token` and its `header`"}
        notes.add(
            own,
            "as in Argo there is no credential, so whoever reaches the port can fire the rule",
            f"replace `auth: none` with {kind.get(origin.kind, '{token: {fromEnv: NAME}}')}",
        )
        return "none"
    name, key = secret["name"].required(), secret["key"].required()
    place = f" in {origin.publisher.namespace}" if origin.publisher.namespace else ""
    content = f"the key {key} of the Secret {name}{place}"
    variable = spell(from_env(origin, secret, f"{name}_{key}", content, notes))
    if secret.path == bearer.path:
        return {"token": variable}
    if origin.kind == "github":
        return {"github": variable}
    if not (origin.event["accessToken"] and server["url"]):
        difference = "the rule checks this, which Argo does only if it registers the hook itself"
        notes.add(secret, difference, "make sure that GitLab's hook has this token")
    return {"token": variable, "header": "X-Gitlab-Token"}


def _note_sender(origin: Origin, path: str, notes: Notes) -> None:
    event, target = origin.event, f"{path} on the port of `run --webhooks`"
    if origin.kind == "webhook":
        notes.add(event["port"], "the rule opens no port of its own", f"send requests to {target}")
        return
    sender = _SENDERS[origin.kind]
    # Argo does not test `events` at receipt, so neither does the rule.
    chosen = ", ".join(each.text() for each in event["events"])
    only = f", with only these events, since the rule takes any: {chosen}" if chosen else ""
    notes.add(event, f"no hook is registered with {sender}", f"point one at {target}{only}")
    if event["deleteHookOnFinish"].flag():
        difference = "Argo deletes the hook that it registered when this EventSource stops"
        notes.add(event["deleteHookOnFinish"], difference, "add a new hook, with another URL")


def _note_server(server: Field, notes: Notes) -> None:
    if certificate := next(filter(None, (server[key] for key in _TLS_KEYS)), None):
        notes.add(certificate, "the rule's port serves plain HTTP", "end TLS at your ingress")
    size = server["maxPayloadSize"]
    if size and size.count() != MAX_BODY_BYTES:
        add = notes.add_wider if size.count() < MAX_BODY_BYTES else notes.add
        add(size, "the rule takes bodies of up to 1 MiB, whatever this says")
