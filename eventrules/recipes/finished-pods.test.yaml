defaults:
  now: 2030-01-01T12:00:00Z
  object:
    apiVersion: v1
    kind: Pod
    metadata:
      name: report
      creationTimestamp: 2030-01-01T00:00:00Z
      labels: {eventrules.io/cleanup: "true"}
    status:
      phase: Succeeded
      containerStatuses:
        - state: {terminated: {finishedAt: 2030-01-01T11:00:00Z}}
        - state: {terminated: {finishedAt: 2030-01-01T10:00:00Z}}
cases:
  - name: deletes a pod an hour after its last container finished
    expect:
      - delete: {}
  - name: not a second sooner
    now: 2030-01-01T11:59:59Z
    expect: nothing
  - name: counts from the last condition when no container finished
    object:
      status:
        phase: Failed
        containerStatuses: null
        conditions: [{type: DisruptionTarget, lastTransitionTime: 2030-01-01T11:30:00Z}]
    expect: nothing
  - name: counts from the failure of a long init container
    object:
      status:
        phase: Failed
        conditions: [{type: Initialized, status: "False", lastTransitionTime: 2030-01-01T00:00:01Z}]
        initContainerStatuses: [{state: {terminated: {finishedAt: 2030-01-01T11:30:00Z}}}]
        containerStatuses: [{state: {waiting: {reason: PodInitializing}}}]
    expect: nothing
  - name: counts from a sidecar that outlived the containers
    object:
      status:
        initContainerStatuses: [{state: {terminated: {finishedAt: 2030-01-01T11:00:30Z}}}]
    expect: nothing
  - name: counts from the eviction when one container had finished long before
    object:
      status:
        phase: Failed
        conditions: [{type: DisruptionTarget, lastTransitionTime: 2030-01-01T11:30:00Z}]
        containerStatuses:
          - state: {terminated: {reason: Completed, finishedAt: 2030-01-01T01:00:00Z}}
          - state: {terminated: {reason: ContainerStatusUnknown, finishedAt: null}}
    expect: nothing
  - name: counts from the kubelet's rejection of a pod that waited long
    object:
      status: {phase: Failed, reason: OutOfcpu, startTime: 2030-01-01T11:30:00Z, containerStatuses: null}
    expect: nothing
  - name: counts from creation when there is nothing else
    object: {status: {phase: Failed, containerStatuses: null}}
    expect:
      - delete: {}
  - name: ignores a running pod
    object: {status: {phase: Running}}
    expect: nothing
  - name: ignores a pod without the label
    object: {metadata: {labels: null}}
    expect: nothing
  - name: refuses another spelling of true
    object: {metadata: {labels: {eventrules.io/cleanup: "True"}}}
    expect:
      - refused: set the label eventrules.io/cleanup to true
  - name: waits for the age that it is given
    params: {age: 61m}
    expect: nothing
  - name: keeps to its namespaces
    params: {namespaces: batch}
    expect: nothing
