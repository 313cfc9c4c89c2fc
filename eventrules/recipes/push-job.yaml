# Runs a Job from a CronJob's template for each push to a branch, as kubectl create job --from does.
# Its containers get the commit in GIT_COMMIT, and the Job has it in the annotation
# eventrules.io/commit. The CronJob owns the Job, so its history limits clean up. To run it only on
# a push, suspend it. Other events, tags and deleted branches start nothing.
#
# Opt in: label the CronJob eventrules.io/run-on-push=true. Unless you give `repository`, annotate
#   it too, as in eventrules.io/repository=acme/web.
# Needs: run --leader-elect --webhooks, and the secret of GitHub's webhook as GITHUB_WEBHOOK_SECRET
#   in the engine's environment. For GitLab, give `auth` as
#     {token: {fromEnv: GITLAB_TOKEN}, header: X-Gitlab-Token}
# Cannot: keep pushes in order, or obey concurrencyPolicy: the Jobs of two pushes may run at once.
#   It knows a redelivery for an hour, and after that for as long as its Job exists.
# Trust: whoever can push to the branch, has the secret or has a copy of a signed request can start
#   these Jobs, and use up the limit. Only the commit's hex digits get from the request to the Job.
#   The engine can create any Job in these namespaces.
params:
  repository: "" # Such as acme/web. Empty: each CronJob names its own.
  branch: main # Its exact name.
  optIn: "true" # The value of the label eventrules.io/run-on-push.
  namespaces: [] # Names or patterns. Empty: all.
  path: /push-job # Where the webhook posts.
  auth: {github: {fromEnv: GITHUB_WEBHOOK_SECRET}} # How it proves who it is.
  variable: GIT_COMMIT # It replaces a variable of this name in the template.
  limit: {count: 30, per: 10m} # Further pushes wait.
  dryRun: false # Only report.
---
name: push-job
dryRun: "{{ params.dryRun }}"
watch:
  webhook: {path: "{{ params.path }}", auth: "{{ params.auth }}"}
filter:
  when: # Only the body is signed, so it alone says that this is a push.
    - request.body.ref == concat('refs/heads/', params.branch)
    - commit && trim(commit, '0')
    - repository && contains(['', repository], to_lower(params.repository))
allowNamespaces: >-
  {{ if(params.namespaces && !(params.namespaces[?contains(@, '*')]), params.namespaces, '*') }}
context:
  commit: # Kubernetes would expand any $(NAME) in it. That of a deleted branch is all zeros.
    value: "{{ regex_find('^([0-9a-f]{40}|[0-9a-f]{64})$', request.body.after) }}"
  repository:
    value: "{{ to_lower(request.body | repository.full_name || project.path_with_namespace) }}"
  cronJobs:
    list:
      resource: cronjobs.batch
      namespaces: "{{ params.namespaces }}"
      labels: eventrules.io/run-on-push={{ params.optIn }}
  ownEnv: {value: [{name: "{{ params.variable }}", value: "{{ commit }}"}]}
triggers:
  - forEach: >-
      cronJobs[?to_lower(metadata.annotations."eventrules.io/repository" || $.params.repository)
                == $.repository]
    create:
      apiVersion: batch/v1
      kind: Job
      metadata:
        generateName: "{{ item.metadata.name }}-"
        namespace: "{{ item.metadata.namespace }}"
        labels: "{{? item.spec.jobTemplate.metadata.labels }}"
        annotations: >-
          {{ merge_all([{"cronjob.kubernetes.io/instantiate": 'manual'},
                        item.spec.jobTemplate.metadata.annotations,
                        {"eventrules.io/commit": commit}]) }}
        ownerReferences:
          - apiVersion: batch/v1
            kind: CronJob
            name: "{{ item.metadata.name }}"
            uid: "{{? item.metadata.uid }}" # A manifest in a preview has none.
            controller: true
      spec: >- # The commit goes first, so that the template's own variables can use it.
        {{ item.spec.jobTemplate.spec.merge(@, {
           template: template.merge(@, {spec: spec.merge(@, compact({
             initContainers:
               initContainers[].merge(@, {env: concat($.ownEnv, env[?name != $.params.variable])}),
             containers:
               containers[].merge(@, {env: concat($.ownEnv, env[?name != $.params.variable])})
           }))})}) }}
limit: "{{ params.limit }}"
