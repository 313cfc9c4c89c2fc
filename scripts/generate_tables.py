"""Regenerate eventrules/kube/tables from a sandbox's API server.

    python scripts/generate_tables.py [FOLDER]

resources.json comes from discovery and fields.json from /openapi/v3. The words in fields.json are
explained in eventrules/kube/field_types.py.
"""

import base64
import json
import ssl
import sys
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.client import HTTPSConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from eventrules.kube.objects import Resource
from eventrules.sandbox import ControlPlane

TABLES = Path(__file__).parent.parent / "eventrules" / "kube" / "tables"
SCALARS = {
    "Quantity": "quantity",
    "IntOrString": "intOrString",
    "Time": "time",
    "MicroTime": "time",
}
ZERO = {"string": "", "integer": 0, "number": 0, "boolean": False}
NOT_ZERO = {"string": "probe", "integer": 7, "number": 7, "boolean": True}
# The tables describe a cluster as it comes, without the beta API that the sandbox turns on.
DEFAULT_APIS = {
    "feature-gates": "MutatingAdmissionPolicy=false",
    "runtime-config": "admissionregistration.k8s.io/v1beta1=false",
}
STEPS_INTO: dict[str, tuple[str | int, ...]] = {"[]": (0,), "{}": ("a",)}

Map = dict[str, Any]
Types = dict[str, dict[str, list[str]]]  # Struct, field, words.


class Api:
    def __init__(self, control_plane: ControlPlane) -> None:
        trust = ssl.create_default_context(cafile=control_plane.ca_file)
        host = control_plane.server.removeprefix("https://")
        self._connection = HTTPSConnection(host, context=trust, timeout=120)
        self._headers = {
            "Authorization": f"Bearer {control_plane.token}",
            "Content-Type": "application/json",
        }

    def send(self, method: str, path: str, body: Map | None = None) -> tuple[int, Map]:
        self._connection.request(method, path, json.dumps(body) if body else None, self._headers)
        response = self._connection.getresponse()
        return response.status, json.load(response)

    def expect(self, method: str, path: str, body: Map | None = None) -> Map:
        status, reply = self.send(method, path, body)
        if status >= 300:
            raise SystemExit(f"{method} {path} gave {status}: {reply}")
        return reply

    def close(self) -> None:
        self._connection.close()


def discover(api: Api) -> Iterator[Resource]:
    groups = api.expect("GET", "/apis")["groups"]
    versions = [("", "v1"), *((g["name"], v["version"]) for g in groups for v in g["versions"])]
    for group, version in versions:
        entries = api.expect("GET", f"/apis/{group}/{version}" if group else "/api/v1")["resources"]
        paths = [entry["name"].split("/", 1) for entry in entries if "/" in entry["name"]]
        for entry in sorted(entries, key=lambda entry: entry["name"]):
            if "/" not in entry["name"]:
                yield Resource(
                    group=group,
                    version=version,
                    kind=entry["kind"],
                    plural=entry["name"],
                    namespaced=entry["namespaced"],
                    singular=entry["singularName"],
                    short_names=tuple(entry.get("shortNames", ())),
                    verbs=frozenset(entry["verbs"]),
                    subresources=frozenset(sub for name, sub in paths if name == entry["name"]),
                )


def resources_table(resources: list[Resource]) -> str:
    rows = (
        [
            *(r.group, r.version, r.kind, r.plural, r.namespaced, r.singular, r.short_names),
            *(" ".join(sorted(words)) for words in (r.verbs, r.subresources)),
        ]
        for r in resources
    )
    return "[\n" + ",\n".join(map(json.dumps, rows)) + "\n]\n"


def read_schemas(api: Api, resources: list[Resource]) -> Map:
    """Every schema, under a name like `apps.v1.Deployment`."""
    schemas = {}
    for path in dict.fromkeys(resource.path().rpartition("/")[0] for resource in resources):
        for name, schema in api.expect("GET", f"/openapi/v3{path}")["components"][
            "schemas"
        ].items():
            schemas[short_name(name)] = schema
    return schemas


def short_name(reference: str) -> str:
    return ".".join(reference.split(".")[-3:])


def type_of(field: Map, schemas: Map) -> str:
    if reference := field.get("allOf", [field])[0].get("$ref"):
        name = short_name(reference)
        if "properties" in schemas[name]:
            return name
        return SCALARS.get(name.rpartition(".")[2], "any")
    if field["type"] == "array":
        return "[]" + type_of(field["items"], schemas)
    if field["type"] == "object":
        return "{}" + type_of(field["additionalProperties"], schemas)
    return "bytes" if field.get("format") == "byte" else str(field["type"])


def describe(field: Map, schemas: Map) -> Iterator[str]:
    type_name = type_of(field, schemas)
    yield type_name
    strategies = field.get("x-kubernetes-patch-strategy", "").split(",")
    if "merge" in strategies:
        key = field.get("x-kubernetes-patch-merge-key")
        yield f"merge={key}" if key else "merge"
    if "replace" in strategies:
        yield "replace"
    if field.get("x-kubernetes-list-type") == "set":
        yield "set"
    if keys := field.get("x-kubernetes-list-map-keys"):
        yield f"keys={','.join(keys)}"
    if field.get("x-kubernetes-map-type") == "atomic":
        yield "atomic"
    if field.get("default"):
        yield f"default={json.dumps(field['default'])}"
    elif "default" in field or type_name == "bytes":
        yield "zero"


def struct_of(type_name: str) -> str:
    return type_name.lstrip("[]{}") if "." in type_name else ""


def reachable_types(roots: list[str], schemas: Map) -> Types:
    types: Types = {}
    waiting = list(roots)
    while waiting:
        if (name := waiting.pop()) and name not in types:
            fields = schemas[name]["properties"]
            types[name] = {key: list(describe(field, schemas)) for key, field in fields.items()}
            waiting += [struct_of(words[0]) for words in types[name].values()]
    return types


class Webhook(BaseHTTPRequestHandler):
    """Refuses every object, with the object itself as the reason."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = review.pop("request")
        status = {"code": 418, "message": json.dumps(request["object"])}
        review["response"] = {"uid": request["uid"], "allowed": False, "status": status}
        reply = json.dumps(review).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, *arguments: object) -> None:
        """Stay quiet."""


@contextmanager
def echoing(api: Api, control_plane: ControlPlane) -> Iterator[None]:
    """Have the server show each dry-run object as it decoded it, before any validation."""
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(*control_plane.serving_certificate)
    with ThreadingHTTPServer(("127.0.0.1", 0), Webhook) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        everything = {key: ["*"] for key in ("apiGroups", "apiVersions", "resources")}
        webhook = {
            "name": "echo.eventrules.io",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "timeoutSeconds": 30,
            "rules": [{"operations": ["CREATE"], **everything}],
            "matchConditions": [{"name": "dry-run", "expression": "request.dryRun"}],
            "clientConfig": {
                "url": f"https://127.0.0.1:{server.server_port}",
                "caBundle": base64.b64encode(control_plane.ca_file.read_bytes()).decode(),
            },
        }
        path = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations"
        api.expect("POST", path, {"metadata": {"name": "echo"}, "webhooks": [webhook]})
        deadline = time.monotonic() + 60
        while echo(api, "/api/v1/namespaces/default/configmaps", (), {}) is None:
            if time.monotonic() > deadline:
                raise SystemExit("the API server never called the webhook")
            time.sleep(0.05)
        yield
        server.shutdown()


def echo(api: Api, path: str, steps: tuple[str | int, ...], struct: Map) -> Map | None:
    """What the server makes of a struct at that place in an object; None if it does not say."""
    value: Any = struct
    for step in reversed(steps):
        value = [value] if step == 0 else {step: value}
    status, reply = api.send("POST", f"{path}?dryRun=All", {"metadata": {"name": "a"}, **value})
    if status != 418:
        return None
    value = json.loads(reply["message"].partition("denied the request: ")[2])
    try:
        for step in steps:
            value = value[step]
    except (LookupError, TypeError):
        return None
    return dict(value)


def dropped_zeros(
    api: Api, path: str, steps: tuple[str | int, ...], scalars: dict[str, str]
) -> list[str]:
    """The fields whose zero value the server cannot tell from their absence.

    OpenAPI does not say: `hostNetwork: false` is dropped, `automountServiceAccountToken` kept.
    """
    given, zero, absent = (
        echo(api, path, steps, {key: values[kind] for key, kind in scalars.items() if values})
        for values in (NOT_ZERO, ZERO, {})
    )
    if given is None or zero is None or absent is None:
        singly = [{key: kind} for key, kind in scalars.items() if len(scalars) > 1]
        return [key for one in singly for key in dropped_zeros(api, path, steps, one)]
    return [
        key
        for key, kind in scalars.items()
        if given.get(key) == NOT_ZERO[kind] and ZERO[kind] != zero.get(key) == absent.get(key)
    ]


def mark_dropped_zeros(api: Api, roots: dict[Resource, str], types: Types) -> None:
    """Try each struct at its shallowest place. Pods pass more admission than their templates."""
    waiting: deque[tuple[str, tuple[str | int, ...], str]] = deque(
        (resource.path("default"), (), name)
        for resource, name in roots.items()
        if {"create", "patch"} <= resource.verbs and resource.kind != "Pod"
    )
    seen = {""}
    while waiting:
        path, steps, name = waiting.popleft()
        if name in seen:
            continue
        seen.add(name)
        fields = {k: w for k, w in types[name].items() if steps or k not in ("apiVersion", "kind")}
        scalars = {k: w[0] for k, w in fields.items() if w[0] in ZERO and "zero" not in w}
        for key in dropped_zeros(api, path, steps, scalars) if scalars else ():
            fields[key].append("zero")
        for key, (type_name, *_) in fields.items():
            inner = STEPS_INTO.get(type_name[:2], ())
            if steps or key != "status":
                waiting.append((path, (*steps, key, *inner), struct_of(type_name)))


def fields_table(api: Api, resources: list[Resource]) -> str:
    schemas = read_schemas(api, resources)
    names = {
        (kind["group"], kind["version"], kind["kind"]): name
        for name, schema in schemas.items()
        for kind in schema.get("x-kubernetes-group-version-kind", ())
    }
    roots = {r: names[r.group, r.version, r.kind] for r in resources}
    types = reachable_types(list(roots.values()), schemas)
    mark_dropped_zeros(api, roots, types)
    table = {
        "atomic": sorted(n for n in types if schemas[n].get("x-kubernetes-map-type") == "atomic"),
        "kinds": {f"{r.api_version}/{r.kind}": name for r, name in roots.items()},
        "types": {n: {key: " ".join(words) for key, words in f.items()} for n, f in types.items()},
    }
    return json.dumps(table, indent=0, sort_keys=True) + "\n"


def main(folder: Path) -> None:
    with (
        ControlPlane(api_server_flags=DEFAULT_APIS) as control_plane,
        closing(Api(control_plane)) as api,
    ):
        resources = list(discover(api))
        with echoing(api, control_plane):
            fields = fields_table(api, resources)
    (folder / "resources.json").write_text(resources_table(resources))
    (folder / "fields.json").write_text(fields)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else TABLES)
