import pytest

from tests.support.cluster import pod
from tests.support.recipes import all_containers, large_pod
from tests.support.versions import needs_admission_policies

pytestmark = needs_admission_policies
LABEL = "eventrules.io/container-defaults"
DEFAULTS = {"cpu": "100m", "memory": "128Mi"}


@pytest.fixture
def home(cluster):
    return cluster.new_namespace(labels={LABEL: "true"})


def requests_of(obj):
    return [each["resources"].get("requests") for each in all_containers(obj)]


def test_a_container_gets_only_what_it_lacks_and_nothing_above_a_limit(cluster, home, admit):
    admit("container-defaults")
    gpu = {"example.com/gpu": "1"}
    cases = [
        ({}, DEFAULTS),
        ({"requests": {"cpu": "0"}}, DEFAULTS | {"cpu": "0"}),
        ({"requests": {"memory": "1Gi"}}, DEFAULTS | {"memory": "1Gi"}),
        ({"limits": {"cpu": "50m"}}, DEFAULTS | {"cpu": "50m"}),
        ({"limits": {"cpu": "2", "memory": "64Mi"}}, {"cpu": "2", "memory": "64Mi"}),
        ({"limits": gpu}, DEFAULTS | gpu),
    ]
    spec = {
        field: [
            {"name": f"{start}{n}", "image": "app", "resources": own}
            for n, (own, _) in enumerate(cases)
        ]
        for field, start in (("containers", "c"), ("initContainers", "i"))
    }
    made = cluster.create(pod("web", home, **spec))
    assert requests_of(made) == [wanted for _, wanted in cases] * 2
    limits = [each["resources"].get("limits") for each in all_containers(made)]
    assert limits == [own.get("limits") for own, _ in cases] * 2


def test_what_did_not_opt_in_or_has_pod_level_resources_gets_none(cluster, namespace, home, admit):
    admit("container-defaults")
    for each in (
        pod("outside", namespace),
        pod("unwilling", home, {LABEL: "false"}),
        pod("sized", home, resources={"limits": {"cpu": "50m"}}),
    ):
        assert requests_of(cluster.create(each)) == [None]


def test_a_limit_range_comes_first(cluster, home, admit):
    admit("container-defaults", memory="1Gi")
    head = {"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "a", "namespace": home}}
    cluster.create(head | {"spec": {"limits": [{"type": "Container", "max": {"cpu": "50m"}}]}})
    assert requests_of(cluster.create(pod("web", home))) == [{"cpu": "50m", "memory": "1Gi"}]


def test_an_empty_amount_gives_no_request(cluster, home, admit):
    admit("container-defaults", cpu="")
    assert requests_of(cluster.create(pod("web", home))) == [{"memory": "128Mi"}]


def test_a_large_pod_stays_within_the_cost_limit(cluster, home, admit):
    admit("container-defaults")
    assert requests_of(cluster.create(large_pod("large", home))) == [DEFAULTS] * 55
