# Posts the last lines of a container's log to a chat webhook, once for each time that it exits with
# an error. The pod's annotation crash.eventrules.io/<container> records the last crash that was
# posted.
#
# Opt in: label the pod eventrules.io/crash-logs=true.
# Needs: CHAT_WEBHOOK_URL in the engine's environment, unless you give another `url`.
# Cannot: post more than each container's latest crash after downtime, a wait or quick crashes in a
#   row, or any for a pod that is being deleted. It cannot tell an old crash from a new one in a pod
#   that it sees for the first time. If the node gives no log, the post says so. A post that is not
#   recorded, as when the engine is killed, can be repeated.
# Trust: whoever can label a pod can have its log posted, with any secrets that it holds, and can
#   use up the limit. The text is cut to 1,500 characters, mentions nobody and hides no link.
params:
  optIn: "true" # The value of the label eventrules.io/crash-logs.
  namespaces: [] # Names or patterns. Empty: all.
  lines: 20 # How many of the last lines to post.
  cluster: "" # A name to put before each message, as in [prod].
  url: {fromEnv: CHAT_WEBHOOK_URL} # The chat's webhook.
  textKey: text # The key of the message in the JSON body. Discord wants content.
  limit: {count: 10, per: 1m} # Further posts wait.
  dryRun: false # Only report.
---
name: crash-logs
dryRun: "{{ params.dryRun }}"
watch:
  resource: pods
  namespaces: "{{ params.namespaces }}"
  events: [SYNC]
filter:
  labels: >- # Other spellings of true count too, so that no alert is lost to one.
    eventrules.io/crash-logs in
    ({{ if(params.optIn == 'true', 'true,True,TRUE,yes,on,enabled,1', params.optIn) }})
  olderThan: # The first restart is at once. Until the status shows it, we would read the new run.
    age: 3s
    since: min(unposted[].at)
context:
  statuses: {value: "{{ object.status.[initContainerStatuses, containerStatuses][] || `[]` }}"}
  crashes: # A crash keeps its id when a restart moves it from state to lastState.
    value: >-
      {{ statuses[].{
           container: name,
           run: [state.terminated, lastState.terminated][?containerID && exitCode != `0`] | [0]
         } | [?run.finishedAt].{
           container: container, id: run.containerID, code: run.exitCode, at: run.finishedAt
         } }}
  unposted:
    value: >-
      {{ crashes[?id != lookup($.object.metadata.annotations,
                               concat('crash.eventrules.io/', container))] }}
  tail:
    logs:
      container: "{{ item.container }}"
      previous: "{{ !contains(statuses[].state.terminated.containerID, item.id) }}"
      lines: "{{ params.lines }}"
  newline: {value: "\n"}
  colours: {value: '\x1b\[[0-9;]*m'}
triggers:
  - forEach: unposted
    http:
      url: "{{ params.url }}"
      body:
        # No line holds a backtick after chat_text, so none can end the block of code.
        "{{ params.textKey }}": >-
          {{ params.cluster && concat('[', params.cluster, '] ') }}Crash:
          container {{ item.container }}
          of pod {{ chat_text(object.metadata.concat(namespace, '/', name)) }}
          exited with code {{ item.code }} at {{ item.at }}.{{ newline }}```{{ newline }}{{
            split(trim(regex_replace_all(colours, substring(tail || '(no log)', `-20000`), '')),
                  newline)
            | map(&trim(chat_text(@, `500`), '`'), @)
            | substring(join($.newline, @), `-1500`)
          }}{{ newline }}```
  - forEach: unposted
    patch:
      metadata:
        annotations:
          "crash.eventrules.io/{{ item.container }}": "{{ item.id }}"
limit: "{{ params.limit }}"
