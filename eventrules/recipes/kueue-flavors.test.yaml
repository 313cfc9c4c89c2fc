defaults:
  object:
    apiVersion: v1
    kind: Pod
    metadata:
      name: etl-driver
      annotations: {eventrules.io/flavors: spot}
    spec:
      schedulingGates: [{name: eventrules.io/placement}]
  lookups:
    - &definition
      apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata: {name: resourceflavors.kueue.x-k8s.io}
      spec:
        group: kueue.x-k8s.io
        names: {kind: ResourceFlavor, plural: resourceflavors}
        scope: Cluster
        versions: [{name: v1beta2, served: true, storage: true}]
    - &flavor
      apiVersion: kueue.x-k8s.io/v1beta2
      kind: ResourceFlavor
      metadata: {name: spot, labels: &allowed {eventrules.io/placement: allowed}}
      spec:
        nodeLabels: {capacity: spot}
        tolerations: [&spot {key: spot, operator: Exists}]
    - <<: *flavor
      metadata: {name: gpu, labels: *allowed}
      spec:
        nodeLabels: {gpu: a100, capacity: spot}
        tolerations: [{key: gpu, operator: Exists}, *spot]
    - {<<: *flavor, metadata: {name: any, labels: *allowed}, spec: {}}
    - {<<: *flavor, metadata: {name: fixed, labels: *allowed}, spec: {nodeLabels: {capacity: fixed}}}
    - {<<: *flavor, metadata: {name: racked, labels: *allowed}, spec: {topologyName: racks}}
    - {<<: *flavor, metadata: {name: private}}
    - <<: *flavor
      metadata: {name: tainted, labels: *allowed}
      spec:
        nodeTaints:
          - {key: spot, value: "true", effect: NoSchedule}
          - {key: slow, effect: PreferNoSchedule}
cases:
  - name: merges the flavors, each once
    object: {metadata: {annotations: {eventrules.io/flavors: "spot, gpu,spot,"}}}
    expect:
      - patch:
          spec:
            nodeSelector: {capacity: spot, gpu: a100}
            tolerations: [{key: gpu}, {key: spot}]
            schedulingGates: null
  - name: keeps the pod's own selector, tolerations and other gates
    object:
      spec:
        nodeSelector: {disk: ssd, capacity: spot}
        tolerations: [{key: own}]
        schedulingGates: [{name: eventrules.io/placement}, {name: example.com/quota}]
    expect:
      - patch:
          spec:
            nodeSelector: {disk: ssd, capacity: spot}
            tolerations: [{key: own}, {key: spot}]
            schedulingGates: [{name: example.com/quota}]
  - name: an empty field of a flavor's toleration equals one that is left out
    object:
      spec:
        tolerations: [&own {key: drain, operator: Exists, effect: NoExecute, tolerationSeconds: 600}]
    lookups:
      - *definition
      - {<<: *flavor, spec: {tolerations: [{<<: *own, value: "", tolerationSeconds: 10}]}}
    expect:
      - patch: {spec: {tolerations: [*own]}}
  - name: an empty flavor only opens the gate
    object: {metadata: {annotations: {eventrules.io/flavors: any}}}
    expect:
      - patch: {spec: {nodeSelector: null, tolerations: null, schedulingGates: null}}
  - name: refuses a pod that names no flavor
    object: {metadata: {annotations: null}}
    expect:
      - refused: names no flavor
  - name: refuses flavors that are missing or not allowed
    object: {metadata: {annotations: {eventrules.io/flavors: "private,spot,absent"}}}
    expect:
      - refused: ResourceFlavor absent, private is missing
  - name: a flavor counts only with the use's own value
    params: {optIn: us}
    expect:
      - refused: lacks the label eventrules.io/placement=us
  - name: refuses a topology
    object: {metadata: {annotations: {eventrules.io/flavors: racked}}}
    expect:
      - refused: racked has a topologyName
  - name: refuses flavors that disagree
    object: {metadata: {annotations: {eventrules.io/flavors: "spot,fixed"}}}
    expect:
      - refused: disagree on the label capacity
  - name: refuses a conflict with the pod's selector
    object: {spec: {nodeSelector: {capacity: fixed}}}
    expect:
      - refused: nodeSelector on capacity
  - name: refuses a node affinity that rules the flavors out
    object:
      spec:
        affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms: [&fixed {matchExpressions: [{key: capacity, operator: In, values: [fixed]}]}]
    expect:
      - refused: node affinity rules out
  - name: one term of the affinity is enough, and other labels are left to the scheduler
    object:
      spec:
        affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms:
                - *fixed
                - matchExpressions:
                    - {key: capacity, operator: NotIn, values: [fixed]}
                    - {key: zone, operator: In, values: [a]}
    expect: &released
      - patch: {spec: {schedulingGates: null}}
  - name: places a DaemonSet's pod, whose affinity names a node
    object:
      spec:
        affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [n1]}]}]
    expect: *released
  - name: refuses a taint that the pod does not tolerate
    object: {metadata: &tainted {annotations: {eventrules.io/flavors: tainted}}}
    expect: &untolerated
      - refused: does not tolerate the flavors' taint spot
  - name: a toleration of another value or effect does not do
    object:
      metadata: *tainted
      spec:
        tolerations:
          - {key: spot, value: "false"}
          - {key: spot, operator: Exists, effect: NoExecute}
          - {operator: Exists, effect: NoExecute}
    expect: *untolerated
  - name: the pod's own toleration does, and PreferNoSchedule needs none
    object: {metadata: *tainted, spec: {tolerations: [{key: spot, value: "true", effect: NoSchedule}]}}
    expect: *released
  - name: a toleration of everything does
    object: {metadata: *tainted, spec: {tolerations: [{operator: Exists}]}}
    expect: *released
  - name: the toleration of another flavor does, since the pod gets it
    object: {metadata: {annotations: {eventrules.io/flavors: "tainted,spot"}}}
    expect: *released
  - name: the flavor's own toleration does, and NoExecute counts
    lookups:
      - *definition
      - <<: *flavor
        spec:
          nodeTaints: [{key: own, effect: NoSchedule}, {key: drain, effect: NoExecute}]
          tolerations: [{key: own}]
    expect:
      - refused: taint drain
  - name: only warns about a gated pod that Kueue manages
    object: {metadata: {labels: {kueue.x-k8s.io/managed: "true"}}}
    expect: &stuck
      - event: {type: Warning, reason: NotPlaced}
  - name: only warns about a gated pod of a Kueue pod set
    object: {metadata: {labels: {kueue.x-k8s.io/podset: main}}}
    expect: *stuck
  - name: only warns about a pod that has a Kueue gate too
    object:
      spec:
        schedulingGates: [{name: eventrules.io/placement}, {name: kueue.x-k8s.io/topology}]
    expect: *stuck
  - name: warns about a gated pod while Kueue's CRD is missing
    rule: kueue-flavors-stuck
    lookups: []
    expect: *stuck
---
defaults:
  object:
    apiVersion: v1
    kind: Pod
    metadata:
      name: ungated
      annotations: {eventrules.io/flavors: spot}
cases:
  - name: warns about a pod that never had the gate
    expect: &late
      - event: {type: Warning, reason: NoPlacementGate}
  - name: another gate does not help, since none can be added
    object: {spec: {schedulingGates: [{name: example.com/quota}]}}
    expect: *late
  - name: ignores a pod that was placed
    object: {metadata: {labels: {done.eventrules.io/kueue-flavors: u289cd9fd8807}}}
    expect: nothing
  - name: ignores a pod that a use with a suffix placed
    object: {metadata: {labels: {done.eventrules.io/kueue-flavors-us: "true"}}}
    expect: nothing
  - name: ignores an ungated pod that names no flavor
    object: {metadata: {annotations: {eventrules.io/flavors: " , "}}}
    expect: nothing
  - name: ignores a pod that has finished
    object: {status: {phase: Succeeded}}
    expect: nothing
  - name: ignores a pod that Kueue manages
    object: {metadata: {labels: {kueue.x-k8s.io/managed: "true"}}}
    expect: nothing
  - name: ignores a pod of a Kueue pod set
    object: {metadata: {labels: {kueue.x-k8s.io/podset: main}}}
    expect: nothing
  - name: ignores a pod with a Kueue gate
    object: {spec: {schedulingGates: [{name: kueue.x-k8s.io/topology}]}}
    expect: nothing
