from datetime import UTC, datetime, timedelta

from tests.support.recipes import job, set_status, use_of

OPT_IN = {"eventrules.io/failed-jobs": "true"}


def fail(cluster, name, namespace, at):
    time, reason = f"{at:%FT%TZ}", "BackoffLimitExceeded"
    conditions = [
        {"type": each, "status": "True", "reason": reason, "lastTransitionTime": time}
        for each in ("FailureTarget", "Failed")
    ]
    made = cluster.create(job(name=name, namespace=namespace))
    set_status(cluster, made, {"startTime": time, "conditions": conditions})


def test_a_day_has_one_message_also_across_a_restart(cluster, namespace, replicas, endpoint):
    tick = datetime.now(UTC) - timedelta(minutes=5)
    a, b = sorted(cluster.new_namespace(labels=OPT_IN) for _ in range(2))
    fail(cluster, "etl", a, tick - timedelta(hours=1))
    fail(cluster, "backup", b, tick - timedelta(hours=2))
    fail(cluster, "old", a, tick - timedelta(hours=25))
    fail(cluster, "unwilling", namespace, tick - timedelta(hours=1))
    cluster.create(job(name="running", namespace=a))
    rules = use_of("failed-jobs", schedule=f"{tick.minute} {tick.hour} * * *")
    env = {"CHAT_WEBHOOK_URL": endpoint.url}
    text = (
        "2 Jobs failed in the last 24h:\n"
        f"• {a}/etl: BackoffLimitExceeded\n"
        f"• {b}/backup: BackoffLimitExceeded"
    )

    preview = replicas.spawn(replicas.grant(rules), "--once", "--dry-run", env=env).wait()
    assert (preview.status, "2 Jobs failed" in preview.stdout) == (0, True)
    for _ in range(2):
        engine = replicas.lead(rules, env=env)
        engine.wait_for(lambda: endpoint.requests and not replicas.unfinished())
        engine.stop()
    assert [each.json for each in endpoint.requests] == [{"text": text}]
