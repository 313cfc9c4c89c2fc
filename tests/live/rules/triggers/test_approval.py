"""`subresource: approval`, under the Roles that `rbac` prints."""

import re
from base64 import b64encode
from pathlib import Path

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.offline import run_offline
from tests.support.reviews import manifest
from tests.support.roles import with_printed_roles
from tests.support.waiting import wait_for

PAGE = (Path(__file__).parents[4] / "docs" / "rules.md").read_text("utf-8")
[EXAMPLE] = re.findall(r"^name: approve-kubelet-serving\n.*?(?=```)", PAGE, re.M | re.S)
SERVING, CLIENT = "kubernetes.io/kubelet-serving", "kubernetes.io/kube-apiserver-client-kubelet"
NODE = "system:node:worker"
REQUESTS = "/apis/certificates.k8s.io/v1/certificatesigningrequests"


@pytest.fixture
def ask(cluster):
    """Makes a request as a node, or else as the administrator."""

    def ask(name, signer=SERVING, as_node=True):
        draft = x509.CertificateSigningRequestBuilder(
            x509.Name.from_rfc4514_string(f"CN={NODE},O=system:nodes")
        ).add_extension(x509.SubjectAlternativeName([x509.DNSName("worker")]), critical=False)
        signed = draft.sign(ec.generate_private_key(ec.SECP256R1()), hashes.SHA256())
        request = b64encode(signed.public_bytes(serialization.Encoding.PEM)).decode()
        usages = ["digital signature", "server auth"]
        spec = {"spec": {"request": request, "signerName": signer, "usages": usages}}
        body = manifest("CertificateSigningRequest", "certificates.k8s.io/v1", spec, name=name)
        node = {"Impersonate-User": NODE, "Impersonate-Group": "system:nodes"}
        return cluster.expect("POST", REQUESTS, body, headers=node if as_node else None)

    group = "rbac.authorization.k8s.io"
    binding = {
        "roleRef": {"apiGroup": group, "kind": "ClusterRole", "name": "system:node-bootstrapper"},
        "subjects": [{"apiGroup": group, "kind": "User", "name": NODE}],
    }
    cluster.create(manifest("ClusterRoleBinding", f"{group}/v1", binding, name="worker"))
    attributes = {
        "verb": "create",
        "group": "certificates.k8s.io",
        "resource": REQUESTS.split("/")[-1],
    }
    review = {"spec": {"user": NODE, "resourceAttributes": attributes}}
    path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
    wait_for(lambda: cluster.expect("POST", path, review)["status"]["allowed"])
    return ask


def decisions(cluster, request):
    return [each["type"] for each in cluster.get(request)["status"].get("conditions", ())]


def test_the_example_approves_only_a_nodes_open_request_for_a_serving_certificate(
    cluster, proxy, least_privileged, ask, tmp_path
):
    wanted, denied = ask("wanted"), ask("denied")
    others = [ask("client", CLIENT), ask("stranger", as_node=False)]
    denial = {"status": {"conditions": [{"type": "Denied", "status": "True"}]}}
    cluster.patch(denied, denial, subresource="approval")
    engine = least_privileged(EXAMPLE)

    done = engine.once("--log-format", "json")

    found = [decisions(cluster, each) for each in (wanted, denied, *others)]
    assert (done.status, found) == (0, [["Approved"], ["Denied"], [], []])
    assert engine.once().actions() == []
    command = f"undo --rule approve-kubelet-serving --apply --kubeconfig {proxy.kubeconfig}"
    undone = run_offline(tmp_path, command, stdin=(done.stderr + done.stdout).encode())
    assert (undone.status, "is final" in undone.stdout) == (1, True)
    assert [each.path for each in proxy.writes(REQUESTS)] == [f"{REQUESTS}/wanted/approval"]


def test_a_rule_that_names_no_signer_may_approve_nothing(cluster, engines, proxy, ask):
    request = ask("a")
    path = engines.write(re.sub(r"  fields: .*\n", "", EXAMPLE) + "retry: {attempts: 1}\n")
    [failure] = with_printed_roles(cluster, engines, proxy, path).once().actions("failed")
    assert (SERVING in failure["message"], decisions(cluster, request)) == (True, [])


def test_a_server_dry_run_approves_nothing_and_needs_the_signer(cluster, engines, proxy, ask):
    request = ask("a")
    unnamed = engines.write(re.sub(r"  fields: .*\n", "", EXAMPLE))
    for path, verdict in ((engines.write(EXAMPLE, "b.yaml"), "accepted"), (unnamed, "unknown")):
        run = with_printed_roles(cluster, engines, proxy, path).once("--server-dry-run")
        assert [each["server"] for each in run.actions()] == [verdict]
    assert cluster.get(request) == request


def test_check_names_a_missing_right_to_approve(cluster, engines, proxy, tmp_path):
    options = f"--cluster --kubeconfig {proxy.kubeconfig} --service-account default:nobody"
    checked = run_offline(tmp_path, f"check {engines.write(EXAMPLE)} {options}")
    assert f"may not approve signers.certificates.k8s.io named {SERVING}" in checked.stdout
