"""Removes what a test left in the cluster, since no controller manager does."""

import json
import re
from weakref import WeakKeyDictionary

from tests.support.waiting import wait_for

METADATA_ONLY = {"Accept": "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"}
AT_ONCE = {"gracePeriodSeconds": 0, "propagationPolicy": "Background"}
NAMESPACES = ("/api/v1", "namespaces")
DEFINITIONS = ("/apis/apiextensions.k8s.io/v1", "customresourcedefinitions")
KEPT_BY_THE_SERVER = {"apiservices", "ipaddresses", "servicecidrs"}
AUDITED_WRITE = re.compile(rb'"verb":"(create|update|patch)"')

# The uids that each control plane had when it was first seen.
_built_in = WeakKeyDictionary()


class Cleanup:
    def __init__(self, cluster):
        self._cluster = cluster
        if cluster.control_plane not in _built_in:
            _built_in[cluster.control_plane] = {
                item["uid"] for resource in self._resources() for item in self._list(resource)
            }
        self._writes = AuditedWrites(cluster.control_plane.audit_log)
        self._start = int(
            cluster.expect("GET", "/api/v1/namespaces")["metadata"]["resourceVersion"]
        )

    def run(self):
        namespaces = self._new(NAMESPACES)
        # First, so that nothing more can be created in them.
        for namespace in namespaces:
            self._cluster.request("DELETE", _path(NAMESPACES, namespace))
        doomed = {namespace["name"] for namespace in namespaces}
        for resource in self._written_resources():
            if resource not in (NAMESPACES, DEFINITIONS):
                self._empty(resource, doomed)
        self._remove_definitions()
        for namespace in namespaces:
            path = _path(NAMESPACES, namespace)
            self._drop_finalizers(NAMESPACES, namespace)
            body = {"metadata": {"name": namespace["name"]}, "spec": {"finalizers": []}}
            self._cluster.expect("PUT", f"{path}/finalize", body, missing_ok=True)

    def _empty(self, resource, doomed_namespaces):
        root, plural = resource
        items = self._new(resource)
        for item in items:
            self._drop_finalizers(resource, item)
        for namespace in {item.get("namespace") for item in items} & doomed_namespaces:
            # In the query, because Kubernetes 1.25 cannot decode them in this request's body.
            self._cluster.expect("DELETE", f"{root}/namespaces/{namespace}/{plural}", query=AT_ONCE)
        for item in items:
            if item.get("namespace") not in doomed_namespaces:
                self._cluster.expect("DELETE", _path(resource, item), AT_ONCE, missing_ok=True)

    def _remove_definitions(self):
        definitions = self._new(DEFINITIONS)
        if not definitions:
            return
        for definition in definitions:
            self._cluster.expect("DELETE", _path(DEFINITIONS, definition), missing_ok=True)
        names = {definition["name"] for definition in definitions}
        wait_for(lambda: not self._new(DEFINITIONS))
        wait_for(
            lambda: names.isdisjoint(
                f"{plural}.{version.split('/')[0]}" for version, plural in self._cluster.discover()
            )
        )

    def _drop_finalizers(self, resource, item):
        if item.get("finalizers"):
            body = {"metadata": {"finalizers": None}}
            self._cluster.expect("PATCH", _path(resource, item), body, missing_ok=True)

    def _written_resources(self):
        """Listing all sixty resources would cost more than many a test does."""
        written = self._writes.plurals()
        return [each for each in self._resources() if written is None or each[1] in written]

    def _resources(self):
        """Each resource once, admission first, since it could refuse the other deletions."""
        found = {}
        for (version, plural), verbs in self._cluster.discover().items():
            if {"list", "delete"} <= set(verbs) and plural not in KEPT_BY_THE_SERVER:
                root = f"/apis/{version}" if "/" in version else f"/api/{version}"
                found.setdefault((version.rpartition("/")[0], plural), (root, plural))
        return sorted(found.values(), key=lambda resource: "admission" not in resource[0])

    def _new(self, resource):
        return [
            item
            for item in self._list(resource)
            if int(item["resourceVersion"]) > self._start
            and item["uid"] not in _built_in[self._cluster.control_plane]
            and "apiserver.kubernetes.io/identity" not in item.get("labels", {})
        ]

    def _list(self, resource):
        def attempt():
            # A resource answers 429 while its cache is being filled.
            status, reply = self._cluster.request("GET", "/".join(resource), headers=METADATA_ONLY)
            return status in (200, 404) and reply

        reply = wait_for(attempt)
        items = reply.get("items") if isinstance(reply, dict) else None
        return [item["metadata"] for item in items or []]


class AuditedWrites:
    """The writes that an audit log gains from now on."""

    def __init__(self, path):
        self._path = path
        self._at_start = path.stat() if path else None

    def plurals(self):
        """The resources written to, or None if there is no log or it has been rotated."""
        if not self._path or self._path.stat().st_ino != self._at_start.st_ino:
            return None
        with self._path.open("rb") as log:
            log.seek(self._at_start.st_size)
            lines = [line for line in log if AUDITED_WRITE.search(line)]
        try:
            return {json.loads(line).get("objectRef", {}).get("resource") for line in lines}
        except ValueError:  # The server was in the middle of a line.
            return None


def _path(resource, metadata):
    root, plural = resource
    scope = f"/namespaces/{metadata['namespace']}" if "namespace" in metadata else ""
    return f"{root}{scope}/{plural}/{metadata['name']}"
