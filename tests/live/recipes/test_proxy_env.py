import pytest

from tests.support.cluster import pod
from tests.support.recipes import all_containers, large_pod
from tests.support.versions import needs_admission_policies

pytestmark = needs_admission_policies
LABEL = "eventrules.io/proxy-env"
PARAMS = {"proxy": "http://a.test", "httpsProxy": "http://b.test", "inCluster": ".svc"}
HTTP = dict.fromkeys(("HTTP_PROXY", "http_proxy"), "http://a.test")
HTTPS = dict.fromkeys(("HTTPS_PROXY", "https_proxy"), "http://b.test")
DIRECT = dict.fromkeys(("NO_PROXY", "no_proxy"), ".svc")
FROM_SECRET = {"valueFrom": {"secretKeyRef": {"name": "proxy", "key": "url"}}}
WITH_ENV_FROM = [{"name": "main", "image": "app", "envFrom": [{"secretRef": {"name": "own"}}]}]


@pytest.fixture
def home(cluster):
    return cluster.new_namespace(labels={LABEL: "true"})


def entries(values):
    return [{"name": name, "value": value} for name, value in values.items()]


def env_of(obj):
    return [each.get("env", []) for each in all_containers(obj)]


def test_a_containers_own_values_stay_in_effect(cluster, home, admit):
    admit("proxy-env", **PARAMS)
    cases = [
        ([], HTTP | HTTPS | DIRECT),
        (entries({"HTTP_PROXY": "own"}), HTTPS | DIRECT),
        ([{"name": "http_proxy"}], HTTPS | DIRECT),
        ([{"name": "https_proxy", **FROM_SECRET}], HTTP | DIRECT),
        (entries({"ALL_PROXY": "own"}), DIRECT),
        ([{"name": "NO_PROXY", **FROM_SECRET}], HTTP | HTTPS | {"no_proxy": "$(NO_PROXY)"}),
        (entries({"no_proxy": "own"}), HTTP | HTTPS | {"NO_PROXY": "$(no_proxy)"}),
        (entries({"no_proxy": "a", "NO_PROXY": "b"}), HTTP | HTTPS),
    ]
    spec = {
        field: [
            {"name": f"{start}{n}", "image": "app", "env": own} for n, (own, _) in enumerate(cases)
        ]
        for field, start in (("containers", "c"), ("initContainers", "i"))
    }
    made = cluster.create(pod("web", home, **spec))
    # The two policies run in no set order, but a reference must come after what it names.
    for env, (own, added) in zip(env_of(made), cases * 2, strict=True):
        assert env[: len(own)] == own
        assert sorted(env[len(own) :], key=str) == sorted(entries(added), key=str)
    assert cluster.create(pod("copy", home, **made["spec"]))["spec"] == made["spec"]


def test_by_default_services_and_the_api_server_are_reached_directly(cluster, home, admit):
    admit("proxy-env", proxy="http://a.test", noProxy=".corp")
    [env] = env_of(cluster.create(pod("web", home)))
    values = {each["name"]: each["value"] for each in env}
    assert values["https_proxy"] == "http://a.test"
    wanted = {"localhost", ".svc", ".cluster.local", "$(KUBERNETES_SERVICE_HOST)", ".corp"}
    assert wanted <= set(values["NO_PROXY"].split(","))


def test_a_variable_that_uses_the_proxy_comes_after_it(cluster, home, admit):
    admit("proxy-env")
    user = [{"name": "main", "image": "app", "env": entries({"OPTIONS": "-x $(HTTPS_PROXY)"})}]
    [env] = env_of(cluster.create(pod("web", home, containers=user)))
    names = [each["name"] for each in env]
    assert names.index("HTTPS_PROXY") < names.index("OPTIONS")


def test_what_did_not_opt_in_or_has_env_from_gets_none(cluster, namespace, home, admit):
    admit("proxy-env")
    for each in (
        pod("outside", namespace),
        pod("unwilling", home, {LABEL: "false"}),
        pod("from", home, containers=WITH_ENV_FROM),
    ):
        assert env_of(cluster.create(each)) == [[]]


def test_env_from_is_overridden_if_asked(cluster, home, admit):
    admit("proxy-env", overrideEnvFrom=True, **PARAMS)
    made = cluster.create(pod("web", home, containers=WITH_ENV_FROM))
    assert env_of(made) == [entries(HTTP | HTTPS | DIRECT)]


def test_a_large_pod_stays_within_the_cost_limit(cluster, home, admit):
    admit("proxy-env")
    made = cluster.create(large_pod("large", home))
    added = [[each["name"] for each in env[100:]] for env in env_of(made)]
    assert added == [[*HTTP, *HTTPS, *DIRECT]] * 55
