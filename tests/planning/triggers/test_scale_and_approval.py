import pytest

from eventrules.analysis.guesses import resolve_offline
from eventrules.analysis.permissions import permissions_for
from tests.support.plans import effects, failure, plan, stored
from tests.support.recipes import deployment
from tests.support.reviews import manifest, rule, warnings

WEB = stored(deployment("web", "x"))
POOL = stored(manifest("Pool", "example.com/v1", {"spec": {"size": 1}}, name="p", namespace="x"))
VERSION = {"name": "v1", "subresources": {"scale": {"specReplicasPath": ".spec.size"}}}
SPEC = {"group": "example.com", "names": {"kind": "Pool", "plural": "pools"}, "versions": [VERSION]}
POOLS = manifest("CustomResourceDefinition", "apiextensions.k8s.io/v1", {"spec": SPEC}, name="d")
APPROVED, DENIED = ({"type": each, "status": "True"} for each in ("Approved", "Denied"))
APPROVE = {"subresource": "approval", "patch": {"status": {"conditions": [APPROVED]}}}
SIGNER = "object.spec.signerName"


def through(subresource, trigger):
    return f"label: false\ntriggers: [{{{trigger}, subresource: {subresource}}}]"


def scale(patch):
    return {"subresource": "scale", "patch": patch}


@pytest.mark.parametrize(
    "trigger",
    [
        "patch: {spec: {replicas: 0}}",
        "jsonPatch: [{op: test, path: /spec/replicas, value: 1},"
        " {op: replace, path: /spec/replicas, value: 0}]",
        'forEach: "`[5, 0]`", patch: {spec: {replicas: "{{ item }}"}}',
    ],
)
def test_a_scale_is_sent_and_the_objects_own_field_is_shown(trigger):
    planned = plan(through("scale", trigger), POOL, POOLS)
    write = effects(planned)[-1]
    assert (write.path.split("/")[-2:], write.body["spec"]) == (["p", "scale"], {"replicas": 0})
    assert planned.reports[-1].after["spec"] == {"size": 0}


@pytest.mark.parametrize("count", ["1", '"{{? object.spec.none }}"'])
def test_a_count_that_stands_or_is_left_out_sends_nothing(count):
    assert effects(plan(through("scale", f"patch: {{spec: {{replicas: {count}}}}}"), WEB)) == [None]


@pytest.mark.parametrize(
    ("trigger", "message"),
    [
        ("patch: {spec: {size: 2}}", "writes only spec.replicas, and not spec.size"),
        ("patch: {spec: null}", "and not spec;"),
        ("jsonPatch: [{op: add, path: /metadata/labels, value: {a: b}}]", "not metadata.labels"),
        ("jsonPatch: [{op: remove, path: /spec/replicas}]", "a whole number"),
        *[(f"patch: {{spec: {{replicas: {n}}}}}", "a whole number") for n in ("-1", "'2'", "true")],
    ],
)
def test_what_a_scale_cannot_hold_is_refused(trigger, message):
    assert message in failure(plan(through("scale", trigger), WEB))


@pytest.mark.parametrize(
    ("before", "conditions", "message"),
    [
        ([DENIED], [APPROVED], "already denied"),
        ([APPROVED], [{"$patch": "replace"}], "already approved"),
        ([], [APPROVED, DENIED], "both"),
        ([], [APPROVED | {"status": "False"}], "can only be True"),
    ],
)
def test_a_decision_that_the_server_would_refuse_fails(before, conditions, message):
    status = {"status": {"conditions": before}}
    request = manifest("CertificateSigningRequest", "certificates.k8s.io/v1", status, name="a")
    text = through("approval", f"patch: {{status: {{conditions: {conditions}}}}}")
    assert message in failure(plan(text, stored(request)))


@pytest.mark.parametrize(
    ("trigger", "resource", "message"),
    [
        (scale({"spec": {"replicas": 1}}), "daemonsets", "have no scale subresource"),
        (scale({"spec": {"paused": True}}), "deployments", "and not spec.paused"),
        (scale({"spec": {"replicas": "2"}}), "deployments", "a whole number"),
        (APPROVE, "pools.example.com", "is for certificatesigningrequests"),
        (APPROVE | {"subresource": "status"}, "csr", "use `subresource: approval`"),
        (APPROVE | {"patch": {"status": {"certificate": "YQ=="}}}, "csr", "not status.certificate"),
    ],
)
def test_check_warns(trigger, resource, message):
    assert message in " ".join(warnings(rule(trigger, on=resource)))


@pytest.mark.parametrize(
    ("chosen", "names"),
    [
        ({"fields": "spec.signerName=a/b"}, ["a/b"]),
        ({"when": f"object.spec.uid && ('a/b' == {SIGNER} || {SIGNER} == 'a/c')"}, ["a/b", "a/c"]),
        ({"when": f"contains(['a/b', 'a/c'], {SIGNER})"}, ["a/b", "a/c"]),
        ({"when": [f'contains(`["a/b", "a/c"]`, {SIGNER})', f"{SIGNER} == 'a/c'"]}, ["a/c"]),
        ({"when": f"{SIGNER} == 'a/b' || object.spec.uid"}, []),
        ({"when": f"contains('a/b', {SIGNER})"}, []),
        ({"when": f"!({SIGNER} == 'a/b')"}, []),
        ({"fields": "spec.signerName!=a/b"}, []),
        ({"fields": "spec.signerName=a/*"}, []),
    ],
)
def test_approve_is_granted_only_on_the_signers_that_are_named(chosen, names):
    approving = rule(APPROVE, on="csr", filter=chosen)
    found = permissions_for([approving], resolve_offline([approving]).resources)
    assert [need.name for need in found.needs if need.verb == "approve"] == names
    assert len(found.gaps) == len(warnings(approving)) == (not names)


def test_a_list_names_the_signers_of_its_own_requests():
    context = {"all": {"list": {"resource": "csr", "fields": "spec.signerName=a/b"}}}
    approving = rule(APPROVE | {"forEach": "all", "target": "item"}, on="nodes", context=context)
    needs = permissions_for([approving], resolve_offline([approving]).resources).needs
    assert [need.name for need in needs if need.verb == "approve"] == ["a/b"]
