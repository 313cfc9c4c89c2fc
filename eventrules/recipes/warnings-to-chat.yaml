# Posts Warning Events to a chat webhook: one message for each workload in 10 minutes. The others
# are dropped. A warning that keeps recurring is posted again after that time.
#
# Opt in: label the namespace eventrules.io/warnings-to-chat=true.
# Change: set CHAT_WEBHOOK_URL in the engine's environment. Change the body if your chat does not
#   take {"text": ...}.
# Cannot: post a warning that is over 5 minutes old, or remember its posts across a restart without
#   a Lease. A pod that is gone counts as a workload of its own, unless its name shows a Deployment
#   or a CronJob.
# Trust: whoever can cause an Event in such a namespace can have its text posted, which may hold
#   the output of a probe. It is cut to 800 characters, mentions nobody and hides no link.
name: warnings-to-chat
watch: {resource: events, namespaceSelector: eventrules.io/warnings-to-chat=true}
filter:
  fields: type=Warning
  when: age_seconds(seen) < `300`
oncePer: seen
label: false
context:
  seen:
    value: "{{ object | series.lastObservedTime || lastTimestamp || metadata.creationTimestamp }}"
  about: {value: "{{ object.involvedObject }}"}
  pod: {get: {resource: pods, name: "{{ about.name }}"}}
  owner: {value: "{{ if(about.kind == 'Pod', pod.metadata.ownerReferences[?controller] | [0]) }}"}
  workload: # Without the suffix that a Deployment gives its ReplicaSets, or a CronJob its Jobs.
    value: >-
      {{ object.metadata.namespace }}/{{
         regex_replace_all('-([4-9bcdf]{6,10}|\d{8,})(-\w{5})?$', owner.name || about.name || '', '') }}
triggers:
  - http:
      url: {fromEnv: CHAT_WEBHOOK_URL}
      body:
        text: >-
          {{ chat_text(workload, `130`) }}: {{ chat_text(object.reason || 'Warning', `50`) }}:
          {{ chat_text(object.message || '') }}
limit: {count: 1, per: 10m, by: workload, overflow: drop}
