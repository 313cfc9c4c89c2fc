"""A synchronous, thread-safe admin client for tests. It shares no code with the product's."""

import json
import secrets
import subprocess
from contextlib import closing
from urllib.parse import quote, urlencode

import urllib3

from tests.support.cleanup import Cleanup
from tests.support.identity import User
from tests.support.waiting import wait_for

PATCH_TYPES = {
    "merge": "application/merge-patch+json",
    "strategic": "application/strategic-merge-patch+json",
    "json": "application/json-patch+json",
}
CRDS = "apiextensions.k8s.io/v1"


class ApiError(AssertionError):
    def __init__(self, method, path, status, reply):
        super().__init__(f"{method} {path} gave {status}: {reply}")
        self.status = status


class Cluster:
    """As a context manager, it removes on exit whatever anyone has created since entry."""

    def __init__(self, control_plane):
        self.control_plane = control_plane
        self.kubeconfig = control_plane.kubeconfig
        self._pool = urllib3.connection_from_url(
            control_plane.server,
            ca_certs=str(control_plane.ca_file),
            maxsize=32,
            retries=False,
            timeout=120,
        )
        self._resources = {}

    def __enter__(self):
        self._cleanup = Cleanup(self)
        return self

    def __exit__(self, *exception):
        with closing(self):
            self._cleanup.run()

    def close(self):
        self._pool.close()

    def request(self, method, path, body=None, *, query=None, headers=None, token=None):
        """Return the status and the decoded reply (text, if it is not JSON)."""
        response = self._pool.request(
            method,
            f"{path}?{urlencode(query)}" if query else path,
            body=None if body is None else json.dumps(body),
            headers={
                "Authorization": f"Bearer {token or self.control_plane.token}",
                "Content-Type": PATCH_TYPES["merge"] if method == "PATCH" else "application/json",
                **(headers or {}),
            },
        )
        is_json = "json" in response.headers.get("Content-Type", "")
        return response.status, response.json() if is_json else response.data.decode()

    def expect(self, method, path, body=None, *, missing_ok=False, **options):
        """Return the reply to a request that must succeed."""
        status, reply = self.request(method, path, body, **options)
        if status == 404 and missing_ok:
            return None
        if status >= 300:
            raise ApiError(method, path, status, reply)
        return reply

    def create(self, manifest):
        namespace = manifest["metadata"].get("namespace")
        path = self.collection_path(manifest["apiVersion"], manifest["kind"], namespace)
        return self.expect("POST", path, manifest, query={"fieldValidation": "Strict"})

    def get(self, obj):
        return self.expect("GET", self.path(obj), missing_ok=True)

    def list(self, api_version, kind, namespace=None, labels=None):
        if isinstance(labels, dict):
            labels = ",".join(f"{key}={value}" for key, value in labels.items())
        path = self.collection_path(api_version, kind, namespace)
        items = self.expect("GET", path, query=labels and {"labelSelector": labels})["items"]
        return [{"apiVersion": api_version, "kind": kind, **item} for item in items]

    def patch(self, obj, body, type="merge", subresource=None):
        path = self.path(obj) + (f"/{subresource}" if subresource else "")
        return self.expect("PATCH", path, body, headers={"Content-Type": PATCH_TYPES[type]})

    def replace(self, obj):
        return self.expect("PUT", self.path(obj), obj)

    def delete(self, obj):
        """Delete with no grace period. Finalizers hold, so a namespace stays Terminating."""
        options = {"gracePeriodSeconds": 0, "propagationPolicy": "Background"}
        return self.expect("DELETE", self.path(obj), options)

    def kubectl(self, *args, stdin=None):
        """Return the output of a kubectl command that must succeed."""
        command = [
            self.control_plane.kubectl,
            f"--kubeconfig={self.kubeconfig}",
            f"--cache-dir={self.control_plane.folder / 'kubectl-cache'}",
            *args,
        ]
        done = subprocess.run(command, input=stdin or "", capture_output=True, text=True)
        assert done.returncode == 0, f"kubectl {args}: {done.stderr}"
        return done.stdout

    def new_namespace(self, name=None, labels=None):
        name = name or f"test-{secrets.token_hex(4)}"
        self.create(_manifest("Namespace", name, labels=labels))
        self.wait_until_admitting(name)
        if self.control_plane.runs_controllers:  # Pods are refused until one has made this.
            account = f"/api/v1/namespaces/{name}/serviceaccounts/default"
            wait_for(lambda: self.expect("GET", account, missing_ok=True))
        return name

    def wait_until_admitting(self, namespace):
        """Admission may still remember a terminating namespace of the same name."""
        path, probe = f"/api/v1/namespaces/{namespace}/configmaps", config_map("probe", namespace)
        wait_for(lambda: self.request("POST", path, probe, query={"dryRun": "All"})[0] == 201)

    def install_crd(
        self,
        group,
        kind,
        plural,
        namespaced=True,
        status=False,
        version="v1",
        schema=None,
        scale=None,
    ):
        schema = schema or {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
        served = {
            "name": version,
            "served": True,
            "storage": True,
            "schema": {"openAPIV3Schema": schema},
            "subresources": {"status": {}} if status else {},
        }
        if scale:
            paths = {"specReplicasPath": scale, "statusReplicasPath": ".status.replicas"}
            served["subresources"]["scale"] = paths
        spec = {
            "group": group,
            "names": {"kind": kind, "plural": plural},
            "scope": "Namespaced" if namespaced else "Cluster",
            "versions": [served],
        }
        # The server wants this of any group under k8s.io.
        approval = {"api-approved.kubernetes.io": "unapproved, for tests"}
        name = f"{plural}.{group}"
        crd = _manifest("CustomResourceDefinition", name, annotations=approval, spec=spec)
        return self.wait_until_served(self.create({**crd, "apiVersion": CRDS}))

    def add_version(self, crd, name):
        spec = crd["spec"]
        added = {**spec["versions"][0], "name": name, "storage": False}
        self.patch(crd, {"spec": {"versions": [*spec["versions"], added]}})
        wait_for(lambda: (f"{spec['group']}/{name}", spec["names"]["plural"]) in self.discover())
        return self.get(crd)

    def wait_until_served(self, crd):
        group, names = crd["spec"]["group"], crd["spec"]["names"]
        version = next(each["name"] for each in crd["spec"]["versions"] if each["served"])
        self._resources.clear()
        wait_for(lambda: (f"{group}/{version}", names["plural"]) in self.discover())
        wait_for(lambda: self._find(f"{group}/{version}", names["kind"]))
        wait_for(lambda: self._backdate(crd))
        path = f"/apis/{group}/{version}/{names['plural']}"
        wait_for(lambda: self.request("GET", path, query={"resourceVersion": "0"})[0] == 200)
        return self.get(crd)

    def user(self, rules, namespace=None):
        """A new identity with these RBAC rules, in one namespace or in all."""
        user = User(self)
        user.grant(rules, namespace)
        return user

    def discover(self):
        """Map each served (apiVersion, plural) to its verbs, the preferred version first."""
        if self.control_plane.version < (1, 30):
            return self._discover_group_by_group()
        accept = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"
        found = {}
        for root in ("/api", "/apis"):
            for group in self.expect("GET", root, headers={"Accept": accept})["items"]:
                for version in group["versions"]:
                    name = f"{group['metadata'].get('name', '')}/{version['version']}".lstrip("/")
                    for resource in version.get("resources", []):
                        found[name, resource["resource"]] = resource["verbs"]
        return found

    def path(self, obj):
        metadata = obj["metadata"]
        collection = self.collection_path(obj["apiVersion"], obj["kind"], metadata.get("namespace"))
        return f"{collection}/{quote(metadata['name'])}"

    def collection_path(self, api_version, kind, namespace=None):
        resource = self._resources.get((api_version, kind)) or self._find(api_version, kind)
        assert resource, f"{api_version} has no kind {kind}"
        scope = f"/namespaces/{namespace}" if namespace and resource["namespaced"] else ""
        return f"{_root(api_version)}{scope}/{resource['name']}"

    def _discover_group_by_group(self):
        groups = self.expect("GET", "/apis")["groups"]
        found = {}
        for name in ["v1", *(each["groupVersion"] for g in groups for each in g["versions"])]:
            status, reply = self.request("GET", _root(name))
            for resource in reply["resources"] if status == 200 else []:
                if "/" not in resource["name"]:
                    found[name, resource["name"]] = resource["verbs"]
        return found

    def _find(self, api_version, kind):
        reply = self.expect("GET", _root(api_version), missing_ok=True) or {"resources": []}
        for resource in reply["resources"]:
            if "/" not in resource["name"]:
                self._resources[api_version, resource["kind"]] = resource
        return self._resources.get((api_version, kind))

    def _backdate(self, crd):
        """The server delays each create by 2 s while a definition is under 5 s old."""
        crd = self.get(crd)
        for condition in crd["status"]["conditions"]:
            condition["lastTransitionTime"] = "2020-01-01T00:00:00Z"
        return self.request("PUT", f"{self.path(crd)}/status", crd)[0] == 200


def pod(name, namespace, labels=None, annotations=None, **spec):
    spec = {"containers": [{"name": "main", "image": "example.invalid/main"}], **spec}
    return _manifest("Pod", name, namespace, labels, annotations, spec=spec)


def config_map(name, namespace, data=None, labels=None, annotations=None):
    return _manifest("ConfigMap", name, namespace, labels, annotations, data=data)


def node(name, labels=None, taints=None):
    capacity = {"cpu": "1000", "memory": "1000Gi", "pods": "10000"}
    status = {"capacity": capacity, "conditions": [{"type": "Ready", "status": "True"}]}
    return _manifest("Node", name, labels=labels, spec=_given(taints=taints), status=status)


def priority_class(name, value, **fields):
    head = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass"}
    return head | {"metadata": {"name": name}, "value": value, **fields}


def _manifest(kind, name, namespace=None, labels=None, annotations=None, **fields):
    metadata = _given(name=name, namespace=namespace, labels=labels, annotations=annotations)
    return _given(apiVersion="v1", kind=kind, metadata=metadata, **fields)


def _given(**fields):
    return {key: value for key, value in fields.items() if value is not None}


def _root(api_version):
    return f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"
