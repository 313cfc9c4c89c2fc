"""Previews on a real API server, against those from its dump, with read access alone."""

import json

from tests.support.cluster import config_map, pod
from tests.support.engine import Process
from tests.support.offline import run_offline

RULES = """
    name: tolerate
    watch: {resource: pods, namespaces: $NS}
    filter: {prefix: etl-}
    context:
      team: {get: {resource: configmaps, name: "{{ object.metadata.labels.team }}"}}
      peers: {list: {resource: pods, labels: {team: "{{ object.metadata.labels.team }}"}}}
    checks: {that: team, message: no team}
    triggers:
      - create:
          apiVersion: v1
          kind: ConfigMap
          metadata: {generateName: peers-}
          data: {names: "{{ join(',', peers[].metadata.name) }}"}
        owned: true
      - create: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}
      - http: {url: "http://127.0.0.1:1/hook"}
      - patch:
          metadata: {annotations: {owner: "{{ team.data.owner }}"}}
          spec: {tolerations: [{key: spot, operator: Exists}]}
    ---
    name: sweep
    watch: {resource: configmaps, namespaces: $NS, events: SYNC}
    filter: {prefix: a}
    context:
      pods: {list: {resource: pods, fields: metadata.name!=etl-1}}
    triggers:
      - {forEach: pods, target: item, evict: {}}
"""
NIGHTLY = """
    name: nightly
    watch:
      resource: [pods, configmaps]
      namespaces: $NS*
      namespaceSelector: kubernetes.io/metadata.name=$NS
      schedule: {cron: "0 3 * * *", timeZone: Europe/Berlin}
    filter: {prefix: [a, web], olderThan: 1w, outside: Sat-Sun}
    context:
      team: {get: {resource: configmaps, name: a}, watch: true}
    triggers:
      - log: "{{ team.data.owner }} at {{ tick }}"
"""
READ = ["get", "list", "watch"]


def populate(cluster, namespace):
    cluster.create(config_map("a", namespace, {"owner": "data"}))
    for name, team in [("etl-2", "a"), ("etl-1", "a"), ("etl-3", "b"), ("web", "a")]:
        # No scheduler writes to these, so they stay as they were dumped.
        cluster.create(pod(name, namespace, {"team": team}, schedulerName="none"))


def comparable(actions):
    for action in actions:
        del action["time"]
        # kubectl leaves these out of a dump.
        action.get("result", {}).get("metadata", {}).pop("managedFields", None)
    return sorted(json.dumps(action, sort_keys=True) for action in actions)


def test_a_dry_run_and_its_dump_give_the_same_result(cluster, namespace, engines, tmp_path):
    populate(cluster, namespace)
    rules = engines.write(RULES, "r.yaml")
    live = engines.once(rules, "--dry-run")
    outcomes = [action["outcome"] for action in live.actions()]
    assert [outcomes.count(each) for each in ("dry-run", "unchanged", "refused")] == [9, 2, 1]
    for form in ("yaml", "json"):
        dump = cluster.kubectl("get", "pods,configmaps", "-n", namespace, "-o", form)
        saved = run_offline(tmp_path, "run r.yaml --from - -o json", stdin=dump.encode())
        assert comparable(saved.actions) == comparable(live.actions())
        assert saved.status == live.status == 1


def test_explain_only_reads_and_agrees_with_the_dump(cluster, namespace, engines, proxy, tmp_path):
    populate(cluster, namespace)
    rules = engines.write(RULES, "r.yaml")
    user = cluster.user([{"resources": ["pods"], "verbs": READ}], namespace)

    def explain(name):
        options = ["--object", name, "-n", namespace, "--kubeconfig", proxy.kubeconfig_for(user)]
        return Process("explain", rules, *options).wait()

    refused = explain("po/etl-1")
    assert "  yes   filter.prefix: etl-" in refused.stdout
    assert "  error checks: team" in refused.stdout
    assert "forbidden" in refused.stdout
    unreadable, absent = explain("cm/a"), explain("pod/gone")
    assert (unreadable.status, absent.status) == (1, 1)
    assert "forbidden" in unreadable.stderr
    assert f"there is no pod/gone in the namespace {namespace}" in absent.stderr

    user.grant([{"resources": ["configmaps"], "verbs": READ}], namespace)
    live = explain("po/etl-1")
    dump = cluster.kubectl("get", "pods,configmaps", "-n", namespace, "-o", "yaml").encode()
    saved = run_offline(tmp_path, "explain r.yaml --object po/etl-1 --from -", stdin=dump)
    assert "tolerate on ADD fires\n" in live.stdout
    assert live.stdout.splitlines()[1:] == saved.stdout.splitlines()[1:]
    assert proxy.writes() == []


def test_explain_knows_what_a_real_run_has_done(cluster, namespace, engines, proxy):
    cluster.create(config_map("a", namespace))
    rules = engines.write("{name: r, watch: {resource: cm, namespaces: $NS}, triggers: {log: hi}}")
    assert engines.once(rules).status == 0
    options = ["--object", "cm/a", "-n", namespace, "--kubeconfig", proxy.kubeconfig]
    assert "does not fire: already done" in Process("explain", rules, *options).wait().stdout


def test_previews_at_another_time_agree_with_the_dump(cluster, namespace, engines, proxy, tmp_path):
    populate(cluster, namespace)
    rules = engines.write(NIGHTLY, "r.yaml")
    objects = "pods,configmaps", "-n", namespace
    dumps = [cluster.kubectl("get", *each, "-o", "yaml") for each in (objects, ["ns"])]
    dump = "---\n".join(dumps).encode()

    early = engines.once(rules, "--dry-run", "--now", "2100-07-01T00:00:00Z")
    assert (early.status, early.actions()) == (0, [])
    assert "try --now 2100-07-01T01:00:00Z" in early.stderr

    now = "--now", "2100-07-01T01:00:00Z"
    live = engines.once(rules, "--dry-run", *now)
    saved = run_offline(tmp_path, f"run r.yaml --from - -o json {' '.join(now)}", stdin=dump)
    assert [action["message"] for action in live.actions()] == [f"data at {now[1]}"] * 2
    assert comparable(saved.actions) == comparable(live.actions())

    options = ["--object", "po/web", "-n", namespace, *now]
    live = Process("explain", rules, *options, "--kubeconfig", proxy.kubeconfig).wait()
    saved = run_offline(tmp_path, f"explain r.yaml --from - {' '.join(options)}", stdin=dump)
    assert "nightly on SCHEDULE fires\n" in live.stdout
    assert live.stdout.splitlines()[1:] == saved.stdout.splitlines()[1:]
    assert proxy.writes() == []
