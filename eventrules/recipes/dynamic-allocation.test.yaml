defaults:
  object:
    apiVersion: sparkoperator.k8s.io/v1beta2
    kind: SparkApplication
    metadata:
      name: etl
      labels: {eventrules.io/size: small}
    spec:
      suspend: true
      executor: {instances: 4}
cases:
  - name: sizes a small application and starts it
    expect:
      - patch:
          spec:
            suspend: false
            dynamicAllocation: {enabled: true, minExecutors: 1, maxExecutors: 4}
  - name: medium
    object: {metadata: {labels: {eventrules.io/size: medium}}}
    expect:
      - patch: {spec: {dynamicAllocation: {minExecutors: 2, maxExecutors: 20}}}
  - name: large
    object: {metadata: {labels: {eventrules.io/size: large}}, spec: {executor: null}}
    expect:
      - patch: {spec: {dynamicAllocation: {minExecutors: 5, maxExecutors: 100}}}
  - name: takes other profiles
    params: {profiles: {small: {min: 0, max: 8}}}
    expect:
      - patch: {spec: {dynamicAllocation: {minExecutors: 0, maxExecutors: 8}}}
  - name: refuses a profile that lacks its maximum
    params: {profiles: {small: {min: 1, most: 8}}}
    expect:
      - refused: the profile small needs a min, and a max
  - name: refuses an unknown size
    object: {metadata: {labels: {eventrules.io/size: huge}}}
    expect:
      - refused: unknown size 'huge'
  - name: refuses more instances than the maximum
    object: {spec: {executor: {instances: 5}}}
    expect:
      - refused: is 5, above the maximum of 4
  - name: refuses an application that configures it
    object: {spec: {dynamicAllocation: {enabled: false}}}
    expect: &own
      - refused: configures dynamic allocation itself
  - name: refuses an application that configures it in sparkConf
    object: {spec: {sparkConf: {spark.dynamicAllocation.maxExecutors: "8"}}}
    expect: *own
  - name: only warns about an application that was submitted before
    object: {status: {submissionID: earlier}}
    expect: &warned
      - event: {type: Warning, reason: NotSized}
  - name: only warns about an application that is not suspended
    object: {spec: {suspend: null}}
    expect: *warned
  - name: only warns about an application that Kueue manages
    object: {metadata: {labels: {kueue.x-k8s.io/queue-name: batch}}}
    expect: *warned
  - name: ignores an application that it has sized
    object: {spec: {suspend: false, dynamicAllocation: {enabled: true}}, status: {submissionID: first}}
    expect: nothing
  - name: ignores an application that has finished
    object: {spec: {suspend: null}, status: {submissionID: first, applicationState: {state: COMPLETED}}}
    expect: nothing
  - name: ignores an application without the label
    object: {metadata: {labels: null}}
    expect: nothing
