"""ServiceAccounts with exactly the permissions that a test gives them."""

import secrets

from tests.support.waiting import wait_for

RBAC = "rbac.authorization.k8s.io"


class User:
    """`name` is the user name that the API server sees."""

    def __init__(self, cluster):
        self._cluster = cluster
        metadata = {"name": f"user-{secrets.token_hex(4)}", "namespace": "default"}
        self._subject = {"kind": "ServiceAccount", **metadata}
        self.service_account = cluster.create(
            {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata}
        )
        self.name = f"system:serviceaccount:default:{metadata['name']}"
        path = f"{cluster.path(self.service_account)}/token"
        self.token = cluster.expect("POST", path, {"spec": {}})["status"]["token"]
        self.kubeconfig = cluster.control_plane.write_kubeconfig({"token": self.token})

    def grant(self, rules, namespace=None):
        """Add RBAC rules, and wait until they hold. `apiGroups` defaults to the core group."""
        if not rules:
            return
        rules = [
            rule if "nonResourceURLs" in rule else {"apiGroups": [""], **rule} for rule in rules
        ]
        kind = "Role" if namespace else "ClusterRole"
        name = f"grant-{secrets.token_hex(4)}"
        common = {"apiVersion": f"{RBAC}/v1", "metadata": {"name": name, "namespace": namespace}}
        self._cluster.create({**common, "kind": kind, "rules": rules})
        role = {"apiGroup": RBAC, "kind": kind, "name": name}
        self._cluster.create(
            {**common, "kind": f"{kind}Binding", "roleRef": role, "subjects": [self._subject]}
        )
        self.wait_until_granted(rules, namespace)

    def wait_until_granted(self, rules, namespace=None):
        wait_for(lambda: all(self._holds(rule, namespace) for rule in rules))

    def _holds(self, rule, namespace):
        attributes = {"verb": rule["verbs"][0]}
        if "nonResourceURLs" in rule:
            spec = {"nonResourceAttributes": {**attributes, "path": rule["nonResourceURLs"][0]}}
        else:
            resource, _, subresource = rule["resources"][0].partition("/")
            attributes |= {
                "group": rule["apiGroups"][0],
                "resource": resource,
                "subresource": subresource,
                "name": rule.get("resourceNames", [""])[0],
                "namespace": namespace,
            }
            spec = {"resourceAttributes": attributes}
        path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
        return self._cluster.expect("POST", path, {"spec": spec}, token=self.token)["status"][
            "allowed"
        ]
