# Posts to a chat webhook once for each container that is killed for lack of memory. The pod's
# annotation oom.eventrules.io/<container> records the last kill that was posted.
#
# Opt in: label the pod eventrules.io/oom-alert=true.
# Change: set CHAT_WEBHOOK_URL in the engine's environment. Change the body if your chat does not
#   take {"text": ...}.
# Cannot: post more than each container's latest kill after downtime, or any for a pod that is gone
#   by then. It cannot tell an old kill from a new one in a pod that it sees for the first time.
#   A post that is not recorded, after a crash or a refused patch, can be repeated, with the same
#   Idempotency-Key.
# Trust: whoever can label a pod can have its name posted, and can use up the limit.
name: oom-alert
watch:
  resource: pods
  events: [SYNC]
filter:
  labels: eventrules.io/oom-alert=true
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
      url: {fromEnv: CHAT_WEBHOOK_URL}
      body:
        text: >-
          Out of memory: container {{ item.container }}
          of pod {{ chat_text(object.metadata.concat(namespace, '/', name)) }}
  - forEach: unposted
    patch:
      metadata:
        annotations:
          "oom.eventrules.io/{{ item.container }}": "{{ item.id }}"
limit: {count: 30, per: 1m}
