defaults:
  object:
    apiVersion: sparkoperator.k8s.io/v1beta2
    kind: SparkApplication
    metadata:
      name: etl
      labels: {eventrules.io/recycle-executors: pending}
    spec: {executor: {priorityClassName: high}}
    status: {applicationState: {state: RUNNING}, submissionID: current}
  oldObject:
    spec: {executor: {priorityClassName: low}}
  lookups:
    - {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}}
    - {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: low}}
    - &pod
      apiVersion: v1
      kind: Pod
      metadata:
        name: waiting
        labels: &labels
          spark-role: executor
          sparkoperator.k8s.io/app-name: etl
          sparkoperator.k8s.io/submission-id: current
      spec: {priorityClassName: low}
      status: {phase: Pending}
    - <<: *pod
      metadata: {name: running, labels: *labels}
      spec: {priorityClassName: low, nodeName: n1}
      status: {phase: Running}
    - {<<: *pod, metadata: {name: right-class, labels: *labels}, spec: {priorityClassName: high}}
    - {<<: *pod, metadata: {name: driver, labels: {<<: *labels, spark-role: driver}}}
    - <<: *pod
      metadata: {name: earlier, labels: {<<: *labels, sparkoperator.k8s.io/submission-id: earlier}}
cases:
  - name: pending deletes the executors that wait
    expect:
      - log: "executors that lack the class high: 2"
      - {delete: {}, target: waiting}
  - name: all also evicts the running ones
    object: {metadata: {labels: {eventrules.io/recycle-executors: all}}}
    expect:
      - log: "executors that lack the class high: 2"
      - {delete: {}, target: waiting}
      - {evict: {}, target: running}
  - name: makes no second round for the same class
    oldObject: {status: {executorState: {waiting: PENDING}}}
    expect: nothing
  - name: refuses a class that does not exist
    object: {spec: {executor: {priorityClassName: urgent}}}
    expect:
      - refused: no PriorityClass urgent
  - name: refuses an unknown mode
    object: {metadata: {labels: {eventrules.io/recycle-executors: "true"}}}
    expect:
      - refused: must be pending or all
  - name: ignores an application that is not running
    object: {status: {applicationState: {state: SUBMITTED}}}
    expect: nothing
  - name: ignores an application without a class
    object: {spec: {executor: {priorityClassName: null}}}
    expect: nothing
  - name: ignores an application without the label
    object: {metadata: {labels: null}}
    expect: nothing
