# Recorded from eventrules 0.1.0. Do not edit.
changes:
- target:
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: settings
      namespace: updated
  patch:
    data:
      mode: new
- target:
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: settings
      namespace: deleted
  patch: null
versions:
- '422'
- null
calls:
- method: PUT
  body:
    key: mode
  key: ba4c9b8505074c1a7e7acea120e89acb
- method: PUT
  body:
    key: size
  key: 18447f5619dc12709e3c8a1a85afa816
- method: POST
  body:
    rule: deleted
    event: DELETE
    target:
      apiVersion: v1
      kind: ConfigMap
      namespace: deleted
      name: settings
  key: e0fde52c14e3bcf073ced14e3f158c08
- method: POST
  body:
    rule: updated
    event: UPDATE
    target:
      apiVersion: v1
      kind: ConfigMap
      namespace: updated
      name: settings
  key: 0e9aab48448954d1668065ab6604d15e
- method: POST
  body:
    text: 'Out of memory: container main of pod team/big'
  key: 96d911e6f7ceeeed872610c2166b6e05
outcomes:
- 'apply: apply ServiceAccount/apply/settings: done'
- 'configmap-restart: patch Deployment/team/web: done'
- 'deleted: create Secret/deleted/settings-c6d2667881: done'
- 'deleted: http ConfigMap/deleted/settings: done'
- 'dynamic-allocation: patch SparkApplication/team/sized: done'
- 'every-message: event ConfigMap/every-message/settings: done'
- 'every-message: http ConfigMap/every-message/settings: done'
- 'every-message: http ConfigMap/every-message/settings: done'
- 'every-message: log ConfigMap/every-message/settings: done'
- 'executor-priority: delete Pod/team/waiting-executor: done'
- 'executor-priority: evict Pod/team/running-executor: done'
- 'executor-priority: log SparkApplication/team/etl: done'
- 'finished-pods: delete Pod/team/old: done'
- 'kueue-flavors: patch Pod/team/placed: done'
- 'lists: patch SparkApplication/lists/etl: done'
- 'livy-tolerations: patch Pod/livy/livy-session-1-driver: done'
- 'namespace-defaults: create LimitRange/new-team/default-limits: done'
- 'namespace-defaults: create NetworkPolicy/new-team/default-deny: done'
- 'namespace-defaults: create ResourceQuota/new-team/default-quota: done'
- 'no-label: create Secret/no-label/web-27b4e3ffaa: done'
- 'node-startup-taint: patch Node/n1: done'
- 'once-per: create Secret/once-per/earlier-61b28c6ea1: done'
- 'once-per: create Secret/once-per/settings-639f434924: done'
- 'only-report: create ServiceAccount/only-report/never: dry-run'
- 'oom-alert: http Pod/team/big: done'
- 'oom-alert: patch Pod/team/big: done'
- 'pod-zone: patch Pod/team/zoned: done'
- 'refuse: check ConfigMap/refuse/settings: refused'
- 'remove: delete Pod/remove/deleted: done'
- 'remove: evict Pod/remove/evicted: done'
- 'resync: create Secret/resync/earlier-c429344cb8: unchanged'
- 'resync: create Secret/resync/settings-a06d729d05: done'
- 'secret-copy-new-namespace: create Secret/late-receiver/late: done'
- 'secret-copy-new-namespace: create Secret/receiver/api: unchanged'
- 'secret-copy: create Secret/late-receiver/late: unchanged'
- 'secret-copy: jsonPatch Secret/receiver/api: done'
- 'skip-first: jsonPatch ConfigMap/skip-first/earlier: done'
- 'updated: http ConfigMap/updated/settings: done'
- 'updated: patch ConfigMap/updated/settings: done'
- 'volcano-podgroup: create PodGroup/team/etl: done'
- 'yunikorn-queue-missing: event Pod/team/no-queue: done'
- 'yunikorn-queue: patch Pod/team/queued: done'
outcomesWithoutLabels:
- 'apply: apply ServiceAccount/apply/earlier: done'
- 'apply: apply ServiceAccount/apply/settings: done'
- 'every-message: event ConfigMap/every-message/settings: unchanged'
- 'every-message: http ConfigMap/every-message/settings: done'
- 'every-message: http ConfigMap/every-message/settings: done'
- 'every-message: log ConfigMap/every-message/settings: done'
- 'executor-priority: evict Pod/team/running-executor: unchanged'
- 'executor-priority: log SparkApplication/team/etl: done'
- 'lists: patch SparkApplication/lists/etl: unchanged'
- 'livy-tolerations: patch Pod/livy/livy-session-1-driver: unchanged'
- 'namespace-defaults: create LimitRange/new-team/default-limits: unchanged'
- 'namespace-defaults: create NetworkPolicy/new-team/default-deny: unchanged'
- 'namespace-defaults: create ResourceQuota/new-team/default-quota: unchanged'
- 'no-label: create Secret/no-label/web-27b4e3ffaa: unchanged'
- 'node-startup-taint: patch Node/n1: unchanged'
- 'once-per: create Secret/once-per/earlier-61b28c6ea1: unchanged'
- 'once-per: create Secret/once-per/settings-639f434924: unchanged'
- 'only-report: create ServiceAccount/only-report/never: dry-run'
- 'pod-zone: patch Pod/team/zoned: unchanged'
- 'refuse: check ConfigMap/refuse/settings: refused'
- 'resync: create Secret/resync/earlier-c429344cb8: unchanged'
- 'resync: create Secret/resync/settings-a06d729d05: unchanged'
- 'secret-copy-new-namespace: create Secret/late-receiver/late: unchanged'
- 'secret-copy-new-namespace: create Secret/receiver/api: unchanged'
- 'volcano-podgroup: create PodGroup/team/etl: unchanged'
- 'yunikorn-queue-missing: event Pod/team/no-queue: unchanged'
