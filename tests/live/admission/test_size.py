"""The largest policy that loads can be installed."""

import json
from base64 import b64encode
from random import Random

import pytest

from eventrules.analysis.admission.translation import LARGEST_POLICY
from tests.support.admission import API
from tests.support.deploy import CHART, tool
from tests.support.offline import run_offline
from tests.support.versions import needs_admission_policies

pytestmark = needs_admission_policies


@pytest.mark.parametrize("installer", ["kubectl", "helm"])
def test_a_policy_at_the_limit_can_be_installed(cluster, namespace, tmp_path, installer):
    def printed(command):
        done = run_offline(tmp_path, f"{command} r.yaml", {"r.yaml": rule})
        assert done.status == 0, done.stderr
        return done.stdout

    # Random, so that Helm cannot compress it. The first two each fill an expression.
    texts = (b64encode(Random(size).randbytes(size)).decode() for size in (74_850, 74_851, 36_600))
    triggers = [{"patch": {"data": {"a": text}}} for text in texts]
    watch = {"resource": "configmaps", "events": "ADMIT", "namespaces": "unused"}
    rule = json.dumps({"name": "large", "watch": watch, "triggers": triggers})
    if installer == "helm":
        where = ["--kubeconfig", cluster.kubeconfig, "--namespace", namespace]
        tool("helm", "install", "large", CHART, "-f-", *where, stdin=printed("rbac --helm-values"))
    else:
        cluster.kubectl("apply", "-f-", stdin=printed("admission --api-version v1beta1"))
    [policy] = cluster.list(API, "MutatingAdmissionPolicy")
    assert len(json.dumps(policy["spec"])) > 0.99 * LARGEST_POLICY
