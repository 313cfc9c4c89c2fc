defaults:
  params: {repository: acme/web}
  request:
    body:
      ref: refs/heads/main
      after: &commit 6113728f27ae82c7b1a177c8d03f9e96e0adf246
      repository: {full_name: Acme/Web}
  lookups:
    - &deploy
      apiVersion: batch/v1
      kind: CronJob
      metadata: &named {name: deploy, namespace: ci, labels: {eventrules.io/run-on-push: "true"}}
      spec:
        schedule: "@yearly"
        jobTemplate:
          spec:
            template:
              spec:
                restartPolicy: Never
                initContainers: [{name: clone, image: git}]
                containers:
                  - name: main
                    image: deployer
                    env: [{name: TAG, value: v-$(GIT_COMMIT)}, {name: GIT_COMMIT, value: HEAD}]
cases:
  - name: makes a Job that the CronJob owns, with the commit in each container
    expect: &made
      - create:
          kind: Job
          metadata:
            generateName: deploy-
            namespace: ci
            annotations: {cronjob.kubernetes.io/instantiate: manual, eventrules.io/commit: *commit}
            ownerReferences: [{kind: CronJob, name: deploy, controller: true}]
          spec:
            template:
              spec:
                initContainers: [{env: [&variable {name: GIT_COMMIT, value: *commit}]}]
                containers: [{image: deployer, env: [*variable, {name: TAG, value: v-$(GIT_COMMIT)}]}]
  - name: takes GitLab's push
    params: {auth: {token: {fromEnv: GITLAB_TOKEN}, header: X-Gitlab-Token}}
    request: {body: {repository: {full_name: null}, project: {path_with_namespace: acme/web}}}
    expect: *made
  - name: takes another branch
    params: {branch: release/1}
    request: {body: {ref: refs/heads/release/1}}
    expect: *made
  - name: runs the CronJobs that name the repository
    params: {repository: ""}
    lookups:
      - {<<: *deploy, metadata: {<<: *named, annotations: {eventrules.io/repository: acme/web}}}
      - {<<: *deploy, metadata: {<<: *named, name: b, annotations: {eventrules.io/repository: a/b}}}
      - {<<: *deploy, metadata: {<<: *named, name: names-none}}
    expect: *made
  - name: lets no CronJob add a repository to the one that is given
    request: {body: {repository: {full_name: a/b}}}
    lookups: [{<<: *deploy, metadata: {<<: *named, annotations: {eventrules.io/repository: a/b}}}]
    expect: nothing
  - name: ignores a push that names no repository
    params: {repository: ""}
    request: {body: {repository: {full_name: ""}}}
    expect: nothing
  - name: ignores another branch
    request: {body: {ref: refs/heads/main-2}}
    expect: nothing
  - name: ignores a tag
    request: {body: {ref: refs/tags/main}}
    expect: nothing
  - name: ignores a deleted branch
    request: {body: {deleted: true, after: "0000000000000000000000000000000000000000"}}
    expect: nothing
  - name: ignores a ping
    request: {body: {ref: null, after: null, zen: Keep it logically awesome.}}
    expect: nothing
  - name: ignores another event on the branch
    request: {body: {after: null, workflow: ci.yaml}}
    expect: nothing
  - name: ignores a commit that is not only hex digits
    request: {body: {after: "6113728f27ae82c7b1a177c8d03f9e96e0adf246\n$(PASSWORD)"}}
    expect: nothing
  - name: ignores a CronJob without the label
    lookups: [{<<: *deploy, metadata: {<<: *named, labels: {}}}]
    expect: nothing
  - name: ignores other namespaces
    params: {namespaces: [shop]}
    expect: nothing
  - name: takes a pattern for namespaces
    params: {namespaces: [shop, c*]}
    expect: *made
