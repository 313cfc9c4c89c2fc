# Posts Warning Events to a chat webhook: one message for each workload and reason in 10 minutes.
# The others are dropped. A warning that keeps recurring is posted again after that time. Objects of
# different kinds count apart, such as a Deployment and an autoscaler of the same name.
#
# Opt in: label the namespace eventrules.io/warnings-to-chat=true.
# Needs: CHAT_WEBHOOK_URL in the engine's environment, unless you give another `url`.
# Cannot: post a warning that is over 5 minutes old, or remember its posts across a restart without
#   a Lease. A pod that is gone counts as a workload of its own, unless its name shows a Deployment
#   or a CronJob.
# Trust: whoever can cause an Event in such a namespace can have its text posted, which may hold
#   the output of a probe. It is cut to 800 characters, mentions nobody and hides no link.
params:
  optIn: "true" # The value of the label eventrules.io/warnings-to-chat.
  namespaces: [] # Names or patterns. Empty: all.
  cluster: "" # A name to put before each message, as in [prod].
  url: {fromEnv: CHAT_WEBHOOK_URL} # The chat's webhook.
  textKey: text # The key of the message in the JSON body. Discord wants content.
  limit: {count: 1, per: 10m} # For each workload and reason.
  dryRun: false # Only report.
---
name: warnings-to-chat
dryRun: "{{ params.dryRun }}"
watch:
  resource: events
  namespaces: "{{ params.namespaces }}"
  namespaceSelector: >- # Other spellings of true count too, so that no alert is lost to one.
    eventrules.io/warnings-to-chat in
    ({{ if(params.optIn == 'true', 'true,True,TRUE,yes,on,enabled,1', params.optIn) }})
filter:
  fields: type=Warning
  when: age_seconds(seen) < `300`
oncePer: seen
label: false
context:
  seen:
    value: "{{ object | series.lastObservedTime || lastTimestamp || metadata.creationTimestamp }}"
  about: {value: "{{ object.involvedObject.{kind: kind, name: name || ''} }}"}
  pod: {get: {resource: pods, name: "{{ about.name }}"}}
  suffixes: # A Deployment adds a hash to its name, and a CronJob the minutes since 1970.
    value:
      - {kind: ReplicaSet, maker: Deployment, pattern: '-[4-9bcdf]{6,10}'}
      - {kind: Job, maker: CronJob, pattern: '-(29|[3-9]\d)\d{6}'}
  isPod: {value: "{{ about.kind == 'Pod' && about.name }}"}
  subject: {value: "{{ (isPod && (pod.metadata.ownerReferences[?controller] | [0])) || about }}"}
  suffix: # A pod that is gone has only its name to show, which is five characters longer.
    value: >-
      {{ if(isPod && !pod, suffixes[].{maker: maker, pattern: concat(pattern, '-[a-z0-9]{5}$')},
            suffixes[?kind == $.subject.kind].{maker: maker, pattern: concat(pattern, '$')})
         | [?regex_match(pattern, $.subject.name)] | [0] }}
  workload:
    value: >-
      {{ object.metadata.namespace }}/{{
         if(suffix, regex_replace_all(suffix.pattern, subject.name, ''), subject.name || '') }}
  key: {value: "{{ [suffix.maker || subject.kind, workload, object.reason] }}"}
triggers:
  - http:
      url: "{{ params.url }}"
      body:
        "{{ params.textKey }}": >-
          {{ params.cluster && concat('[', params.cluster, '] ') }}{{ chat_text(workload, `130`) }}:
          {{ chat_text(object.reason || 'Warning', `50`) }}: {{ chat_text(object.message || '') }}
limit: "{{ merge({by: 'key', overflow: 'drop'}, params.limit) }}"
