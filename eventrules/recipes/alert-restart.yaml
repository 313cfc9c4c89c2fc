# Restarts the Deployment, StatefulSet or DaemonSet that a firing alert names, in the labels
# `namespace` and `deployment`, `statefulset` or `daemonset`.
#
# An alert counts only if it began after the workload's last restart, by this recipe or by kubectl
# rollout restart. So one alert makes one restart, however often it is sent. The label
# eventrules.io/alert-restarted holds that time, since kubectl rollout undo brings back old
# annotations. An alert that `cooldown` or `limit` holds back counts when Alertmanager repeats it.
#
# Opt in: label the workload eventrules.io/restart-on-alert=true. One that an operator owns gets a
#   Warning, and is left alone. So is a paused Deployment, without the Warning.
# Needs: run --leader-elect --webhooks, and a random ALERTMANAGER_TOKEN in the engine's environment.
#   Give Alertmanager the same token, and the label action=restart to the alerts that are meant:
#     route:
#       receiver: people
#       routes:
#         - {matchers: [action=restart], receiver: eventrules, repeat_interval: 5m, continue: true}
#         - {receiver: people} # They hear of it too, since a restart may not help.
#     receivers:
#       - name: people
#       - name: eventrules
#         webhook_configs:
#           - url: http://eventrules-webhooks.eventrules/alert-restart
#             http_config: {authorization: {credentials_file: /etc/alertmanager/eventrules-token}}
# Cannot: find the workload from a pod's name, or tell that an alert was resolved within `maxAge` of
#   its notification. A restart is a revision, so the next kubectl rollout undo undoes only that.
#   The time that a restart has waited for the limit can count towards the next `cooldown`.
# Trust: whoever has the token, or can send Alertmanager an alert, can restart each labelled workload
#   once in each `cooldown`. Whoever can label many workloads can then use up the limit.
params:
  optIn: "true" # The value of the label eventrules.io/restart-on-alert.
  namespaces: [] # Names or patterns. Empty: all.
  path: /alert-restart # Where Alertmanager posts.
  auth: {token: {fromEnv: ALERTMANAGER_TOKEN}} # How it proves who it is.
  # The alert's labels that name the workload.
  alertLabels:
    {namespace: namespace, Deployment: deployment, StatefulSet: statefulset, DaemonSet: daemonset}
  cooldown: 30m # The least time between two restarts of one workload.
  limit: {count: 10, per: 10m} # For all workloads together. Further restarts wait.
  maxAge: 5m # A notification that has waited so long, as for the limit, restarts nothing.
  allowOwners: [] # Kinds of owner that leave a restart in place, such as Prometheus.
  dryRun: false # Only report.
---
name: alert-restart
dryRun: "{{ params.dryRun }}"
watch:
  webhook: {path: "{{ params.path }}", auth: "{{ params.auth }}"}
filter:
  when:
    - alerts
    - age_seconds(request.time) < duration_seconds(params.maxAge)
context:
  labelOf: {value: "{{ params.alertLabels }}"}
  firing: # A start far in the future would be recorded, and silence the workload's later alerts.
    value: >-
      {{ request.body.alerts[?status == 'firing' && age_seconds(startsAt) > `-300`] || `[]` }}
  alerts: # One entry for each workload that an alert names.
    value: >-
      {{ firing[].[{kind: 'Deployment', name: lookup(labels, $.labelOf.Deployment), alert: @},
                   {kind: 'StatefulSet', name: lookup(labels, $.labelOf.StatefulSet), alert: @},
                   {kind: 'DaemonSet', name: lookup(labels, $.labelOf.DaemonSet), alert: @}][]
         | [].{kind: kind, start: time_to_unix(alert.startsAt),
               id: concat(kind, '/', lookup(alert.labels, $.labelOf.namespace), '/', name)}
         | [?id] }}
  alertsById: {value: "{{ group_by(alerts, &id) }}"}
  deployments:
    list:
      resource: deployments.apps
      namespaces: "{{ params.namespaces }}"
      labels: eventrules.io/restart-on-alert={{ params.optIn }}
  statefulSets:
    list:
      resource: statefulsets.apps
      namespaces: "{{ params.namespaces }}"
      labels: eventrules.io/restart-on-alert={{ params.optIn }}
  daemonSets:
    list:
      resource: daemonsets.apps
      namespaces: "{{ params.namespaces }}"
      labels: eventrules.io/restart-on-alert={{ params.optIn }}
  allowed: # Some operators do not call themselves its controller.
    value: >-
      {{ [alerts[?kind == 'Deployment'] && deployments,
          alerts[?kind == 'StatefulSet'] && statefulSets,
          alerts[?kind == 'DaemonSet'] && daemonSets][]
         | [?!(spec.paused || metadata.ownerReferences[?(controller || contains(apiVersion, '.'))
                                                       && !contains($.params.allowOwners, kind)])] }}
  named: # Each with the start of its newest alert.
    value: >-
      {{ allowed[].{
           workload: @,
           start: max(lookup($.alertsById, concat(kind, '/', metadata.namespace, '/', metadata.name))
                      [].start || `[]`)
         } | [?start] }}
  now: {value: "{{ time_to_unix(time_now_utc()) }}"}
  cooldownStart: {value: "{{ subtract(now, duration_seconds(params.cooldown)) }}"}
triggers:
  - forEach: named
    when: >- # No restart is as new as the alert, or within the cooldown.
      !(item.workload.[
          to_number(metadata.labels."eventrules.io/alert-restarted"),
          spec.template.metadata.annotations.time_to_unix(
            regex_find('^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$',
                       "kubectl.kubernetes.io/restartedAt"))
        ] | [?@ >= $.item.start || @ > $.cooldownStart])
    target: item.workload
    patch:
      metadata:
        labels: # Not before the alert's start, should its sender's clock be ahead.
          eventrules.io/alert-restarted: "{{ to_string(max([now, item.start])) }}"
      spec:
        template:
          metadata:
            annotations: {eventrules.io/alert-restarted-at: "{{ time_now_utc() }}"}
limit: "{{ params.limit }}"
---
# Warns when a workload opts in, since nobody is looking when the alert comes.
name: alert-restart-opt-in
dryRun: "{{ params.dryRun }}"
watch:
  resource: [deployments.apps, statefulsets.apps, daemonsets.apps]
  namespaces: "{{ params.namespaces }}"
filter:
  labels: >-
    eventrules.io/restart-on-alert in
    ({{ if(params.optIn == 'true', 'true,True,TRUE,yes,on,enabled,1', params.optIn) }})
  when: isMisspelt || owner
label: false
context:
  isMisspelt: {value: '{{ object.metadata.labels."eventrules.io/restart-on-alert" != params.optIn }}'}
  owner:
    value: >-
      {{ object.metadata.ownerReferences[?(controller || contains(apiVersion, '.'))
                                         && !contains($.params.allowOwners, kind)] | [0] }}
triggers:
  - when: isMisspelt
    event:
      type: Warning
      reason: NotOptedIn
      message: to opt in, set the label eventrules.io/restart-on-alert to {{ params.optIn }}
  - when: owner
    event:
      type: Warning
      reason: NotOptedIn
      message: >-
        the {{ owner.kind }} {{ owner.name }} owns it, and may undo a restart: if it does not, add
        that kind to allowOwners
