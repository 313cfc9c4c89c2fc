import json

from tests.support.recipes import GITHUB, cron_job, push, use_of

OPT_IN = {"eventrules.io/run-on-push": "true"}
FIRST, SECOND = "a1" * 20, "b2" * 20


def test_a_signed_push_makes_one_job_as_kubectl_would(cluster, namespace, replicas):
    manifest = cron_job("deploy", namespace, OPT_IN)
    template = manifest["spec"]["jobTemplate"]
    template["metadata"] = {"labels": {"team": "web"}, "annotations": {"note": "{{ kept }}"}}
    template["spec"]["backoffLimit"] = 2
    cluster.create(manifest)
    cluster.create(cron_job("unwilling", namespace, {}))
    cluster.create(cron_job("elsewhere", cluster.new_namespace(), OPT_IN))
    rules = use_of("push-job", repository="acme/web", namespaces=namespace)
    engine = replicas.lead(rules, env=GITHUB)

    assert push(engine, FIRST, secret="another") == 401
    assert push(engine, FIRST, ref="refs/tags/main") == 200
    assert push(engine, FIRST, repository={"full_name": "acme/other"}) == 200
    assert [push(engine, FIRST), push(engine, FIRST)] == [202, 202]
    engine.wait_for(lambda: not replicas.unfinished())
    [made] = cluster.list("batch/v1", "Job")

    cluster.delete(*replicas.deliveries())  # As after an hour.
    engine.wait_for(lambda: push(engine, FIRST) == 202 and replicas.deliveries())
    engine.wait_for_actions(outcome="unchanged")
    assert push(engine, SECOND) == 202
    engine.wait_for_actions(2)
    assert len(cluster.list("batch/v1", "Job")) == 2

    name, uid = made["metadata"]["name"], made["metadata"]["uid"]
    cluster.delete(made)
    printed = cluster.kubectl(
        "create", "job", name, "--from=cronjob/deploy", "-n", namespace, "-ojson"
    )
    by_kubectl = json.loads(printed)
    by_kubectl = json.loads(printed.replace(by_kubectl["metadata"]["uid"], uid))
    assert made["metadata"]["annotations"].pop("eventrules.io/commit") == FIRST
    [container] = made["spec"]["template"]["spec"]["containers"]
    assert container.pop("env") == [{"name": "GIT_COMMIT", "value": FIRST}]
    assert made["spec"] == by_kubectl["spec"]
    for key in ("labels", "annotations", "ownerReferences"):
        assert made["metadata"][key] == by_kubectl["metadata"][key]
