"""Puts saved objects straight into the sandbox's etcd, the only way to keep their uids."""

import json
from base64 import b64encode

import urllib3

from tests.support.cluster import CRDS
from tests.support.waiting import wait_for

_DEFINITIONS = f"/apis/{CRDS}/customresourcedefinitions"
_FOLDERS = {"nodes": "minions", "services": "services/specs"}  # The rest go by their plural.


def restore(cluster, objects):
    """Their CRDs must be served already."""
    with _connect(cluster.control_plane) as etcd:
        for each in objects:
            metadata = {k: v for k, v in each["metadata"].items() if k != "resourceVersion"}
            entry = {
                "key": _key(cluster, each),
                "value": json.dumps({**each, "metadata": metadata}),
            }
            encoded = {name: b64encode(text.encode()).decode() for name, text in entry.items()}
            reply = etcd.request("POST", "/v3/kv/put", json=encoded)
            assert reply.status == 200, reply.data
    for each in objects:
        wait_for(lambda each=each: _is_cached(cluster, each))
        if each["kind"] == "Namespace":
            cluster.wait_until_admitting(each["metadata"]["name"])
    # The cluster's clean-up visits only the resources for which the audit log shows a write.
    for each in {each["kind"]: each for each in objects}.values():
        cluster.request("PATCH", cluster.path(each), {}, query={"dryRun": "All"})


def _connect(control_plane):
    return urllib3.connection_from_url(
        control_plane._etcd,
        ca_certs=str(control_plane._etcd_authority.certificate),
        cert_file=str(control_plane._etcd_certificate.certificate),
        key_file=str(control_plane._etcd_certificate.key),
        timeout=120,
    )


def _key(cluster, obj):
    plural = cluster.collection_path(obj["apiVersion"], obj["kind"]).rpartition("/")[2]
    group = obj["apiVersion"].rpartition("/")[0]
    is_custom = cluster.expect("GET", f"{_DEFINITIONS}/{plural}.{group}", missing_ok=True)
    folder = f"{group}/{plural}" if is_custom else _FOLDERS.get(plural, plural)
    steps = ["/registry", folder, obj["metadata"].get("namespace"), obj["metadata"]["name"]]
    return "/".join(filter(None, steps))


def _is_cached(cluster, obj):
    status, reply = cluster.request("GET", cluster.path(obj), query={"resourceVersion": "0"})
    return status == 200 and reply["metadata"]["uid"] == obj["metadata"]["uid"]
