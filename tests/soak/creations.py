"""Counts the ConfigMaps that each request and tick has created. The engine is never asked.

A second creation under the same name would only get a 409. So each ConfigMap is deleted once its
delivery says that it is finished, and a repeat then succeeds. Lists show each uid and its id, and
the audit log shows each creation.
"""

import time
from collections import Counter, defaultdict

from tests.soak.audit import created_names
from tests.soak.delivery_rules import REQUESTS, TICKS
from tests.soak.direct import NAMESPACE, insist

MAPS = f"/api/v1/namespaces/{NAMESPACE}/configmaps"
_DELIVERIES = "/apis/apps/v1/namespaces/default/controllerrevisions"
_SWEEP_SECONDS = 2
# A request that a deposed leader has sent may still land.
_KEPT_SECONDS = 8


class Creations:
    """`sent` has the requests by id. A tick's id is its time."""

    def __init__(self, cluster, user, sent):
        self._cluster, self._user, self._sent = cluster, user, sent
        self._uids = defaultdict(set)  # By id.
        self._ids = {}  # By the ConfigMap's name.
        self._finished = {}  # By uid, when its delivery was first seen to be.

    def run(self, stopped):
        while not stopped.wait(_SWEEP_SECONDS):
            self.sweep()

    def sweep(self, kept_seconds=_KEPT_SECONDS):
        """Notes each ConfigMap, and deletes those whose delivery has finished."""
        maps = insist(self._cluster, "GET", MAPS, None, 200)["items"]
        waiting = {rule: self.unfinished(rule) for rule in (REQUESTS, TICKS)}
        for each in maps:
            name, uid = each["metadata"]["name"], each["metadata"]["uid"]
            made_for = self._ids[name] = each["data"]["id"]
            self._uids[made_for].add(uid)
            if sent := self._sent.get(made_for):
                is_finished = sent.delivery and sent.delivery not in waiting[REQUESTS]
            else:
                is_finished = not waiting[TICKS]
            now = time.monotonic()
            if is_finished and now - self._finished.setdefault(uid, now) >= kept_seconds:
                insist(self._cluster, "DELETE", f"{MAPS}/{name}", None, 200, 404)
                if sent:
                    sent.is_deleted = True

    def unfinished(self, rule):
        """The names of the deliveries that wait for it."""
        selector = f"for.eventrules.io/{rule},!done.eventrules.io/{rule}"
        accept = {"Accept": "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"}
        path = f"{_DELIVERIES}?labelSelector={selector}"
        items = insist(self._cluster, "GET", path, None, 200, headers=accept)["items"]
        return {each["metadata"]["name"] for each in items or ()}

    def counts(self):
        """By id, the larger of the two counts."""
        names = created_names(self._cluster.control_plane.audit_log, self._user, "configmaps")
        audited = Counter(self._ids[name] for name in names if name in self._ids)
        return audited | Counter({made_for: len(uids) for made_for, uids in self._uids.items()})
