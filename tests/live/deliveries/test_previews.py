"""`--once`, `--request` and `explain` on rules with no object, with lookups in a cluster."""

from tests.support.deliveries import schedule_rule, webhook_rule
from tests.support.engine import Process

FOUND = {"it": {"get": {"resource": "cm", "namespace": "$NS", "name": "{{ request.body.name }}"}}}
ALL = {"all": {"list": {"resource": "cm", "namespace": "$NS", "fields": "metadata.name=a"}}}
STAMP = webhook_rule({"target": "it", "patch": {"data": {"k": "v"}}}, name="stamp", context=FOUND)
RULES = STAMP + schedule_rule("0 8 * * *", {"log": "{{ length(all) }}"}, name="daily", context=ALL)
AT_TICK = ("--now", "2030-01-01T08:00:00Z")


def test_a_request_is_previewed_and_explained_and_writes_nothing(engines, cluster, maps):
    maps.create("a")
    rules, request = engines.write(RULES), ("--request", engines.write('{"name": "a"}', "body"))
    [action] = engines.spawn(rules, *request, *AT_TICK).wait().actions()
    assert (action["outcome"], action["result"]["data"]) == ("dry-run", {"k": "v"})
    explained = Process("explain", rules, *request, "--kubeconfig", cluster.kubeconfig).wait()
    assert "stamp on REQUEST fires\n" in explained.stdout
    assert "stamp: patch ConfigMap" in explained.stdout
    assert maps.data("a") == {}


def test_once_previews_a_tick_and_says_why_it_passes_over_the_rest(engines, maps):
    maps.create("a")
    due = engines.once(RULES, "--dry-run", *AT_TICK)
    assert [each["message"] for each in due.actions()] == ["1"]
    assert 'rule was passed over rule=stamp detail="it is a webhook' in due.stderr
    early = engines.once(RULES, "--dry-run", "--now", "2030-01-01T07:00:00Z")
    assert (early.actions(), "try --now 2030-01-01T08:00:00Z" in early.stderr) == ([], True)
    real = engines.once(RULES)
    assert (real.status, real.stderr.count("needs a run that keeps going")) == (0, 2)
