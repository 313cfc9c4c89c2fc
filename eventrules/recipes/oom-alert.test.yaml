defaults:
  object:
    apiVersion: v1
    kind: Pod
    metadata:
      name: web
      labels: {eventrules.io/oom-alert: "true"}
    status:
      containerStatuses:
        - name: app
          lastState: &killed {terminated: {reason: OOMKilled, containerID: "containerd://2"}}
        - name: sidecar
          state: {terminated: {reason: Error, containerID: "containerd://3"}}
cases:
  - name: posts a kill and records it
    expect: &posted
      - http:
          url: {fromEnv: CHAT_WEBHOOK_URL}
          body: {text: "Out of memory: container app of pod default/web"}
      - patch: {metadata: {annotations: {oom.eventrules.io/app: "containerd://2"}}}
  - name: keeps a name that looks like an address as text
    object: {metadata: {name: www.example.com}}
    expect:
      - http: {body: {text: "Out of memory: container app of pod `default/www.example.com`"}}
      - patch: {}
  - name: posts the container's next kill
    object: {metadata: {annotations: {oom.eventrules.io/app: "containerd://1"}}}
    expect: *posted
  - name: posts the kill of an init container
    object: {status: {containerStatuses: null, initContainerStatuses: [{name: app, state: *killed}]}}
    expect: *posted
  - name: posts the kill of a debug container
    object:
      status: {containerStatuses: null, ephemeralContainerStatuses: [{name: app, state: *killed}]}
    expect: *posted
  - name: does not post a kill twice
    object: {metadata: {annotations: {oom.eventrules.io/app: "containerd://2"}}}
    expect: nothing
  - name: ignores a pod that has not started
    object: {status: null}
    expect: nothing
  - name: ignores a pod without the label
    object: {metadata: {labels: null}}
    expect: nothing
  - name: takes another spelling of true
    object: {metadata: {labels: {eventrules.io/oom-alert: "True"}}}
    expect: *posted
  - name: names the cluster, for another chat
    params: {cluster: prod, url: {fromEnv: DISCORD}, textKey: content}
    expect:
      - http:
          url: {fromEnv: DISCORD}
          body: {content: "[prod] Out of memory: container app of pod default/web", text: null}
      - patch: {}
