# Posts to a chat webhook once for each container that is killed for lack of memory. The pod's
# annotation oom.eventrules.io/<container> records the last kill that was posted.
#
# Opt in: label the pod eventrules.io/oom-alert=true.
# Needs: CHAT_WEBHOOK_URL in the engine's environment, unless you give another `url`.
# Cannot: post more than each container's latest kill after downtime, or any for a pod that is gone
#   by then. It cannot tell an old kill from a new one in a pod that it sees for the first time.
#   A post that is not recorded, after a crash or a refused patch, can be repeated, with the same
#   Idempotency-Key.
# Trust: whoever can label a pod can have its name posted, and can use up the limit.
params:
  optIn: "true" # The value of the label eventrules.io/oom-alert.
  namespaces: [] # Names or patterns. Empty: all.
  cluster: "" # A name to put before each message, as in [prod].
  url: {fromEnv: CHAT_WEBHOOK_URL} # The chat's webhook.
  textKey: text # The key of the message in the JSON body. Discord wants content.
  limit: {count: 30, per: 1m} # Further posts wait.
  dryRun: false # Only report.
---
name: oom-alert
dryRun: "{{ params.dryRun }}"
watch:
  resource: pods
  namespaces: "{{ params.namespaces }}"
  events: [SYNC]
filter:
  labels: >- # Other spellings of true count too, so that no alert is lost to one.
    eventrules.io/oom-alert in
    ({{ if(params.optIn == 'true', 'true,True,TRUE,yes,on,enabled,1', params.optIn) }})
  terminating: true
  when: unposted
context:
  kills: # A kill keeps its id when a restart moves it from state to lastState.
    value: >-
      {{ object.status.[initContainerStatuses, containerStatuses, ephemeralContainerStatuses][].{
           container: name,
           id: [state.terminated, lastState.terminated][?reason == 'OOMKilled']
               | [0].not_null(containerID, finishedAt)
         } }}
  unposted:
    value: >-
      {{ kills[?id && id != lookup($.object.metadata.annotations,
                                   concat('oom.eventrules.io/', container))] }}
triggers:
  - forEach: unposted
    http:
      url: "{{ params.url }}"
      body:
        "{{ params.textKey }}": >-
          {{ params.cluster && concat('[', params.cluster, '] ') }}Out of memory:
          container {{ item.container }}
          of pod {{ chat_text(object.metadata.concat(namespace, '/', name)) }}
  - forEach: unposted
    patch:
      metadata:
        annotations:
          "oom.eventrules.io/{{ item.container }}": "{{ item.id }}"
limit: "{{ params.limit }}"
