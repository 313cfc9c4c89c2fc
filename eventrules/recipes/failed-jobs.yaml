# Posts one message a day to a chat webhook, which lists the Jobs that failed since the day before,
# newest first. On a day without any it posts nothing, unless you give `whenNone`.
#
# Opt in: label the namespace eventrules.io/failed-jobs=true.
# Needs: run --leader-elect, and CHAT_WEBHOOK_URL in the engine's environment, unless you give
#   another `url`.
# Cannot: list a Job that is gone by then. A CronJob keeps only its last failed one, unless you raise
#   failedJobsHistoryLimit. A day whose deadline passes while the engine is down is reported as
#   lost, and the next message does not make up for it. After a crash a post can be repeated, with
#   the same Idempotency-Key.
# Trust: whoever can create a Job in such a namespace can have its name posted, and can push others
#   off the list.
params:
  schedule: {cron: "0 8 * * *", timeZone: UTC, deadline: 6h} # The deadline is how late it may post.
  period: 24h # How far back it looks. With summer time, the longest day has 25h.
  optIn: "true" # The value of the label eventrules.io/failed-jobs.
  namespaces: [] # Names or patterns. Empty: all.
  lines: 10 # The other Jobs are only counted. Ten fit in any Discord message.
  whenNone: "" # A message for a day without failures. Empty: none.
  cluster: "" # A name to put before each message, as in [prod].
  url: {fromEnv: CHAT_WEBHOOK_URL} # The chat's webhook.
  textKey: text # The key of the message in the JSON body. Discord wants content.
  dryRun: false # Only report.
---
name: failed-jobs
dryRun: "{{ params.dryRun }}"
watch: {schedule: "{{ params.schedule }}"}
filter:
  when: [optedIn, failed || params.whenNone != '']
context:
  optedIn:
    list:
      resource: namespaces
      labels: >- # Other spellings of true count too, so that no failure is lost to one.
        eventrules.io/failed-jobs in
        ({{ if(params.optIn == 'true', 'true,True,TRUE,yes,on,enabled,1', params.optIn) }})
  optedInByName: {value: "{{ group_by(optedIn, &metadata.name) }}"}
  jobs: {list: {resource: jobs.batch, namespaces: "{{ params.namespaces }}"}}
  since: {value: "{{ time_add(tick, concat('-', to_string(duration_seconds(params.period)), 's')) }}"}
  failed: # Up to the tick, so that a late message and the next one share no Job.
    value: >-
      {{ jobs[?lookup($.optedInByName, metadata.namespace)].{
           name: concat(metadata.namespace, '/', metadata.name),
           failure: status.conditions[?type == 'Failed' && status == 'True'] | [0]}
         | [?failure.lastTransitionTime >= $.since && failure.lastTransitionTime < $.tick]
         | reverse(sort_by(@, &failure.lastTransitionTime)) }}
  lines:
    value: >-
      {{ items(failed, 'index', 'job')[?index < floor($.params.lines)].job.concat(
           '• ', chat_text(name), ': ', chat_text(failure.reason || 'Failed', `40`)) }}
  more: {value: "{{ subtract(length(failed), length(lines)) }}"}
  newline: {value: "\n"}
  summary:
    value: >-
      {{ length(failed) }} {{ if(failed[1], 'Jobs', 'Job') }} failed in the last {{ params.period }}:
  message:
    value: >-
      {{ join(newline, concat([summary], lines,
                              if(more > `0`, [concat('and ', to_string(more), ' more')]))) }}
triggers:
  - http:
      url: "{{ params.url }}"
      body:
        "{{ params.textKey }}": >-
          {{ params.cluster && concat('[', params.cluster, '] ') }}{{
             if(failed, message, params.whenNone) }}
