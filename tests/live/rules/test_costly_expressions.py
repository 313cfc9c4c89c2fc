"""An expression that would run for minutes fails, and holds up no other rule."""

import json

from tests.support.cluster import config_map
from tests.support.offline import run_offline

RULES = """
name: crossing
watch: {resource: configmaps, namespaces: $NS}
context:
  a: {value: "{{ split(object.data.a || '', ',') }}"}
  b: {value: "{{ split(object.data.b || '', ',') }}"}
filter:
  when: "a[?$.b[?@ == 'none']]"
triggers:
  - log: crossed
---
name: other
watch: {resource: configmaps, namespaces: $NS}
triggers:
  - patch: {metadata: {annotations: {seen: "yes"}}}
"""
LISTS = {key: ",".join(f"{key}-{number:05}" for number in range(20_000)) for key in "ab"}


def test_it_fails_under_its_rule_and_the_other_rule_goes_on(cluster, namespace, engines, tmp_path):
    engine = engines.start(RULES)
    large = cluster.create(config_map("large", namespace, LISTS))
    cluster.create(config_map("small", namespace, {}))

    failure = engine.wait_for_actions(outcome="failed", rule="crossing")[0]
    assert failure["target"]["name"] == "large"
    assert "more than 10,000,000 steps" in failure["message"]
    engine.wait_for_actions(2, rule="other")
    assert sorted(engine.names(rule="other")) == ["large", "small"]
    assert "rule=crossing" in engine.stderr

    files = {"r.yaml": RULES.replace("$NS", namespace), "m.json": json.dumps(large)}
    for command in ("run r.yaml", f"explain r.yaml -n {namespace} --object cm/large"):
        offline = run_offline(tmp_path, f"{command} --from m.json", files)
        assert "more than 10,000,000 steps" in offline.stdout
