"""The soak's own requests: straight at the API server, and through its restarts."""

import urllib3

from tests.support.waiting import wait_for

NAMESPACE = "livy"
PODS = f"/api/v1/namespaces/{NAMESPACE}/pods"


def insist(cluster, method, path, body, *fine, headers=None):
    """Returns the first reply whose status is one of `fine`."""

    def attempt():
        try:
            status, reply = cluster.request(method, path, body, headers=headers)
        except urllib3.exceptions.HTTPError:
            return None
        return reply if status in fine else None

    return wait_for(attempt, timeout=300)


def version_of(reply):
    return int(reply["metadata"]["resourceVersion"])
