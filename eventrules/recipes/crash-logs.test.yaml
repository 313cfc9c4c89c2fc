defaults:
  now: 2030-01-01T12:01:00Z
  object:
    apiVersion: v1
    kind: Pod
    metadata:
      name: web
      labels: {eventrules.io/crash-logs: "true"}
    status:
      containerStatuses:
        - name: app
          state: {running: {}}
          lastState: &crashed
            terminated: {exitCode: 1, containerID: "containerd://2", finishedAt: "2030-01-01T12:00:00Z"}
        - name: sidecar
          state:
            terminated: {exitCode: 0, containerID: "containerd://3", finishedAt: "2030-01-01T12:00:00Z"}
  logs:
    - {container: app, previous: true, text: "starting\nout of disk\n"}
    - {container: app, text: "starting again\n"}
cases:
  - name: posts the log of the run that crashed, and records it
    expect: &posted
      - http:
          url: {fromEnv: CHAT_WEBHOOK_URL}
          body:
            text: |-
              Crash: container app of pod default/web exited with code 1 at 2030-01-01T12:00:00Z.
              ```
              starting
              out of disk
              ```
      - patch: {metadata: {annotations: {crash.eventrules.io/app: "containerd://2"}}}
  - name: reads the current log of a container that has not restarted
    object: {status: {containerStatuses: [{name: app, state: *crashed}]}}
    logs: &current [{container: app, text: "starting\nout of disk\n"}]
    expect: *posted
  - name: posts the crash of an init container
    object: {status: {containerStatuses: null, initContainerStatuses: [{name: app, state: *crashed}]}}
    logs: *current
    expect: *posted
  - name: posts the container's next crash
    object: {metadata: {annotations: {crash.eventrules.io/app: "containerd://1"}}}
    expect: *posted
  - name: keeps mentions, links and markup as text, and drops colours
    logs: [{previous: true, text: "```\n<!channel> @here\r\n\e[31m*see*\e[0m <https://example.com|this>"}]
    expect:
      - http:
          body:
            text: |-
              Crash: container app of pod default/web exited with code 1 at 2030-01-01T12:00:00Z.
              ```
              '''
              ‹!channel› ＠here
              *see* ‹https[:]//example.com|this›
              ```
      - patch: {}
  - name: says that there is no log
    logs: []
    expect:
      - http:
          body:
            text: |-
              Crash: container app of pod default/web exited with code 1 at 2030-01-01T12:00:00Z.
              ```
              (no log)
              ```
      - patch: {}
  - name: does not post a crash twice
    object: {metadata: {annotations: {crash.eventrules.io/app: "containerd://2"}}}
    expect: nothing
  - name: waits until the status can show a restart
    now: 2030-01-01T12:00:01Z
    expect: nothing
  - name: ignores a pod that is being deleted
    object: {metadata: {deletionTimestamp: "2030-01-01T12:00:00Z"}}
    expect: nothing
  - name: ignores a pod that has not started
    object: {status: null}
    expect: nothing
  - name: ignores a pod without the label
    object: {metadata: {labels: null}}
    expect: nothing
  - name: takes another spelling of true
    object: {metadata: {labels: {eventrules.io/crash-logs: "True"}}}
    expect: *posted
  - name: posts one line and names the cluster, for another chat
    params: {lines: 1, cluster: prod, url: {fromEnv: DISCORD}, textKey: content}
    expect:
      - http:
          url: {fromEnv: DISCORD}
          body:
            text: null
            content: |-
              [prod] Crash: container app of pod default/web exited with code 1 at 2030-01-01T12:00:00Z.
              ```
              out of disk
              ```
      - patch: {}
