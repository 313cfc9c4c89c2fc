import pytest

from tests.support.proxy import Before
from tests.support.recipes import (
    application,
    install_spark_operator,
    set_status,
    submitted,
    warnings,
)


@pytest.fixture
def submit(cluster, namespace):
    install_spark_operator(cluster)

    def submit(name, size="small", labels=None, suspend=True, **spec):
        labels = {"eventrules.io/size": size, **(labels or {})} if size else {}
        return cluster.create(application(name, namespace, labels, suspend=suspend, **spec))

    return submit


def test_one_patch_sizes_and_starts_an_application(cluster, recipe, proxy, submit):
    cases = [
        (submit("small", executor={"instances": 1}), 1, 4),
        (submit("medium", "medium", executor={"instances": 20}), 2, 20),
        (submit("large", "large", sparkConf={"spark.sql.ansi.enabled": "true"}), 5, 100),
    ]
    assert recipe("dynamic-allocation").once().status == 0
    assert len(proxy.writes()) == 3
    for before, least, most in cases:
        allocation = {"enabled": True, "minExecutors": least, "maxExecutors": most}
        expected = {**before["spec"], "suspend": False, "dynamicAllocation": allocation}
        assert cluster.get(before)["spec"] == expected


def test_skipped_and_refused_applications_stay_as_they_are(cluster, recipe, submit):
    cases = [
        (submit("unknown", "huge"), "unknown size 'huge': use one of large, medium, small"),
        (submit("many", executor={"instances": 5}), "is 5, above the maximum of 4"),
        (submit("many-by-conf", sparkConf={"spark.executor.instances": "9"}), "is 9, above"),
        (submit("unlabelled", None), None),
        (submit("not-suspended", suspend=False), "too late"),
        (submit("configured", dynamicAllocation={"enabled": False}), "itself"),
        (submit("by-conf", sparkConf={"spark.dynamicAllocation.enabled": "true"}), "itself"),
        (submit("kueue", labels={"kueue.x-k8s.io/queue-name": "etl"}), "Kueue decides"),
        (set_status(cluster, submit("running", suspend=False), submitted()), "too late"),
        (set_status(cluster, submit("paused"), submitted("SUSPENDED")), "too late"),
    ]
    recipe("dynamic-allocation").once()
    for before, cause in cases:
        assert cluster.get(before) == before
        said = warnings(cluster, before)
        assert [cause in message for message in said] == ([True] if cause else []), said


def test_an_application_submitted_just_before_the_patch_is_left_alone(
    cluster, recipe, proxy, submit
):
    raced = submit("etl")
    proxy.inject(Before(lambda: set_status(cluster, raced, submitted())), "PATCH")
    recipe("dynamic-allocation").once()
    assert [each.status for each in proxy.writes("/sparkapplications/")] == [409]
    assert cluster.get(raced)["spec"] == raced["spec"]
