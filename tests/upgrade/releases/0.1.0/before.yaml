# Recorded from eventrules 0.1.0. Do not edit.
apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: Namespace
  metadata:
    name: apply
    uid: 4eca34c8-d8f6-455c-a965-2fd3837ed163
    resourceVersion: '223'
    creationTimestamp: '2026-12-25T19:22:28Z'
    labels:
      kubernetes.io/metadata.name: apply
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    name: deleted
    uid: 4b71fe5a-72db-4be0-bb29-68e737e09e4e
    resourceVersion: '229'
    creationTimestamp: '2026-12-25T19:22:28Z'
    labels:
      kubernetes.io/metadata.name: deleted
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    name: every-message
    uid: 98a8f8e0-b36c-47e3-976b-547d40935df0
    resourceVersion: '218'
    creationTimestamp: '2026-12-25T19:22:27Z'
    labels:
      kubernetes.io/metadata.name: every-message
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    name: late-receiver
    uid: 2a350fa1-0a69-41c1-bafd-659025527943
    resourceVersion: '325'
    creationTimestamp: '2026-12-25T19:22:33Z'
    labels:
      eventrules.io/accept-secrets: 'true'
      kubernetes.io/metadata.name: late-receiver
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    name: lists
    uid: cd86eded-1e67-4dd1-824e-974439c693cb
    resourceVersion: '224'
    creationTimestamp: '2026-12-25T19:22:28Z'
    labels:
      kubernetes.io/metadata.name: lists
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    name: livy
    uid: 9ca5ea5a-24ac-413b-a3a4-dfe4a8821af6
    resourceVersion: '216'
    creationTimestamp: '2026-12-25T19:22:27Z'
    labels:
      kubernetes.io/metadata.name: livy
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    name: new-team
    uid: d927443d-2d01-4997-800d-955fd3d909b3
    resourceVersion: '324'
    creationTimestamp: '2026-12-25T19:22:33Z'
    labels:
      eventrules.io/defaults: 'true'
      kubernetes.io/metadata.name: new-team
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    name: no-label
    uid: 33ecaa86-46ef-4f48-b0b0-81abbbea14e2
    resourceVersion: '221'
    creationTimestamp: '2026-12-25T19:22:28Z'
    labels:
      kubernetes.io/metadata.name: no-label
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    name: once-per
    uid: 8bcb6876-26ea-4cf5-a05f-671b24875c28
    resourceVersion: '219'
    creationTimestamp: '2026-12-25T19:22:28Z'
    labels:
      kubernetes.io/metadata.name: once-per
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    name: only-report
    uid: c21acf7a-d045-404c-9a69-b60cb07af3a1
    resourceVersion: '227'
    creationTimestamp: '2026-12-25T19:22:28Z'
    labels:
      kubernetes.io/metadata.name: only-report
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    name: receiver
    uid: 2523c99c-b507-4863-8786-21bea4ee003e
    resourceVersion: '230'
    creationTimestamp: '2026-12-25T19:22:28Z'
    labels:
      eventrules.io/accept-secrets: 'true'
      kubernetes.io/metadata.name: receiver
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    name: refuse
    uid: 1dc9ee7c-51d3-497b-a77f-f230bcc02029
    resourceVersion: '226'
    creationTimestamp: '2026-12-25T19:22:28Z'
    labels:
      kubernetes.io/metadata.name: refuse
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    name: remove
    uid: 92b09ab3-6d28-4e8f-811e-8b419436d6e1
    resourceVersion: '225'
    creationTimestamp: '2026-12-25T19:22:28Z'
    labels:
      kubernetes.io/metadata.name: remove
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    name: resync
    uid: a5698e33-469c-4cc9-aa61-90f38d4c2093
    resourceVersion: '222'
    creationTimestamp: '2026-12-25T19:22:28Z'
    labels:
      kubernetes.io/metadata.name: resync
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    name: shared-secrets
    uid: 112c4ca4-d48f-42f2-bcba-0601b507f9b7
    resourceVersion: '217'
    creationTimestamp: '2026-12-25T19:22:27Z'
    labels:
      kubernetes.io/metadata.name: shared-secrets
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    name: skip-first
    uid: 54035795-712a-4c6c-a7a8-f5c171eb8828
    resourceVersion: '220'
    creationTimestamp: '2026-12-25T19:22:28Z'
    labels:
      kubernetes.io/metadata.name: skip-first
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    name: team
    uid: 9723c1c9-d527-417d-9486-a982a71fa3db
    resourceVersion: '215'
    creationTimestamp: '2026-12-25T19:22:27Z'
    labels:
      eventrules.io/queue: root.etl
      kubernetes.io/metadata.name: team
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    name: updated
    uid: 335a34eb-2ca5-41f9-a11d-c9c21a2bd5b2
    resourceVersion: '228'
    creationTimestamp: '2026-12-25T19:22:28Z'
    labels:
      kubernetes.io/metadata.name: updated
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Node
  metadata:
    name: n1
    uid: eeaaa542-1cf3-4987-9c36-2efa570a9592
    resourceVersion: '328'
    creationTimestamp: '2026-12-25T19:22:33Z'
    labels:
      topology.kubernetes.io/zone: a
  spec:
    taints:
    - key: eventrules.io/starting
      effect: NoSchedule
  status:
    capacity:
      cpu: 1k
      memory: 1000Gi
      pods: 10k
    allocatable:
      cpu: 1k
      memory: 1000Gi
      pods: 10k
    conditions:
    - type: Ready
      status: 'True'
      lastHeartbeatTime: null
      lastTransitionTime: null
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      machineID: ''
      systemUUID: ''
      bootID: ''
      kernelVersion: ''
      osImage: ''
      containerRuntimeVersion: ''
      kubeletVersion: ''
      kubeProxyVersion: ''
      operatingSystem: ''
      architecture: ''
- apiVersion: v1
  kind: Pod
  metadata:
    name: agent
    namespace: kube-system
    uid: a8f43a7c-11b7-405a-9b6e-1c50562edd82
    resourceVersion: '330'
    generation: 1
    creationTimestamp: '2026-12-25T19:22:33Z'
    labels:
      eventrules.io/untaint: 'true'
    ownerReferences:
    - apiVersion: apps/v1
      kind: DaemonSet
      name: node-agent
      uid: '1'
  spec:
    containers:
    - name: main
      image: example.invalid/main
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
      imagePullPolicy: Always
    restartPolicy: Always
    terminationGracePeriodSeconds: 30
    dnsPolicy: ClusterFirst
    nodeName: n1
    securityContext: {}
    schedulerName: default-scheduler
    tolerations:
    - key: node.kubernetes.io/not-ready
      operator: Exists
      effect: NoExecute
      tolerationSeconds: 300
    - key: node.kubernetes.io/unreachable
      operator: Exists
      effect: NoExecute
      tolerationSeconds: 300
    priority: 0
    enableServiceLinks: true
    preemptionPolicy: PreemptLowerPriority
  status:
    phase: Pending
    conditions:
    - type: Ready
      status: 'True'
      lastProbeTime: null
      lastTransitionTime: null
    qosClass: BestEffort
- apiVersion: v1
  kind: Pod
  metadata:
    name: livy-session-1-driver
    namespace: livy
    uid: c12d203a-6566-41f0-b0b9-75e932d9b18a
    resourceVersion: '336'
    generation: 1
    creationTimestamp: '2026-12-25T19:22:33Z'
  spec:
    containers:
    - name: main
      image: example.invalid/main
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
      imagePullPolicy: Always
    restartPolicy: Always
    terminationGracePeriodSeconds: 30
    dnsPolicy: ClusterFirst
    securityContext: {}
    schedulerName: none
    tolerations:
    - key: node.kubernetes.io/not-ready
      operator: Exists
      effect: NoExecute
      tolerationSeconds: 300
    - key: node.kubernetes.io/unreachable
      operator: Exists
      effect: NoExecute
      tolerationSeconds: 300
    priority: 0
    enableServiceLinks: true
    preemptionPolicy: PreemptLowerPriority
  status:
    phase: Pending
    qosClass: BestEffort
- apiVersion: v1
  kind: Pod
  metadata:
    name: web
    namespace: no-label
    uid: 6a06df6d-463b-49ae-8d18-7788febf8be5
    resourceVersion: '359'
    generation: 1
    creationTimestamp: '2026-12-25T19:22:34Z'
  spec:
    containers:
    - name: main
      image: example.invalid/main
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
      imagePullPolicy: Always
    restartPolicy: Always
    terminationGracePeriodSeconds: 30
    dnsPolicy: ClusterFirst
    securityContext: {}
    schedulerName: none
    tolerations:
    - key: node.kubernetes.io/not-ready
      operator: Exists
      effect: NoExecute
      tolerationSeconds: 300
    - key: node.kubernetes.io/unreachable
      operator: Exists
      effect: NoExecute
      tolerationSeconds: 300
    priority: 0
    enableServiceLinks: true
    preemptionPolicy: PreemptLowerPriority
  status:
    phase: Pending
    qosClass: BestEffort
- apiVersion: v1
  kind: Pod
  metadata:
    name: deleted
    namespace: remove
    uid: 26eab397-5b32-4291-86f9-b6034edfba3b
    resourceVersion: '360'
    generation: 1
    creationTimestamp: '2026-12-25T19:22:34Z'
  spec:
    containers:
    - name: main
      image: example.invalid/main
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
      imagePullPolicy: Always
    restartPolicy: Always
    terminationGracePeriodSeconds: 30
    dnsPolicy: ClusterFirst
    securityContext: {}
    schedulerName: none
    tolerations:
    - key: node.kubernetes.io/not-ready
      operator: Exists
      effect: NoExecute
      tolerationSeconds: 300
    - key: node.kubernetes.io/unreachable
      operator: Exists
      effect: NoExecute
      tolerationSeconds: 300
    priority: 0
    enableServiceLinks: true
    preemptionPolicy: PreemptLowerPriority
  status:
    phase: Pending
    qosClass: BestEffort
- apiVersion: v1
  kind: Pod
  metadata:
    name: evicted
    namespace: remove
    uid: e67bc083-5b29-468f-b5bb-34c4f7503967
    resourceVersion: '361'
    generation: 1
    creationTimestamp: '2026-12-25T19:22:34Z'
  spec:
    containers:
    - name: main
      image: example.invalid/main
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
      imagePullPolicy: Always
    restartPolicy: Always
    terminationGracePeriodSeconds: 30
    dnsPolicy: ClusterFirst
    securityContext: {}
    schedulerName: none
    tolerations:
    - key: node.kubernetes.io/not-ready
      operator: Exists
      effect: NoExecute
      tolerationSeconds: 300
    - key: node.kubernetes.io/unreachable
      operator: Exists
      effect: NoExecute
      tolerationSeconds: 300
    priority: 0
    enableServiceLinks: true
    preemptionPolicy: PreemptLowerPriority
  status:
    phase: Pending
    qosClass: BestEffort
- apiVersion: v1
  kind: Pod
  metadata:
    name: big
    namespace: team
    uid: f8e96c5b-6ea0-4022-bb46-39ac787c64e3
    resourceVersion: '335'
    generation: 1
    creationTimestamp: '2026-12-25T19:22:33Z'
    labels:
      eventrules.io/oom-alert: 'true'
  spec:
    containers:
    - name: main
      image: example.invalid/main
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
      imagePullPolicy: Always
    restartPolicy: Always
    terminationGracePeriodSeconds: 30
    dnsPolicy: ClusterFirst
    nodeName: n1
    securityContext: {}
    schedulerName: default-scheduler
    tolerations:
    - key: node.kubernetes.io/not-ready
      operator: Exists
      effect: NoExecute
      tolerationSeconds: 300
    - key: node.kubernetes.io/unreachable
      operator: Exists
      effect: NoExecute
      tolerationSeconds: 300
    priority: 0
    enableServiceLinks: true
    preemptionPolicy: PreemptLowerPriority
  status:
    phase: Failed
    containerStatuses:
    - name: main
      state:
        terminated:
          exitCode: 137
          reason: OOMKilled
          startedAt: null
          finishedAt: '2020-01-01T00:00:00Z'
          containerID: containerd://1
      lastState: {}
      ready: false
      restartCount: 0
      image: main
      imageID: ''
    qosClass: BestEffort
- apiVersion: v1
  kind: Pod
  metadata:
    name: grouped
    namespace: team
    uid: 745cd018-2af7-4f1b-9f80-c102e9013041
    resourceVersion: '341'
    generation: 1
    creationTimestamp: '2026-12-25T19:22:33Z'
    labels:
      spark-role: driver
    annotations:
      scheduling.k8s.io/group-name: etl
  spec:
    containers:
    - name: main
      image: example.invalid/main
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
      imagePullPolicy: Always
    restartPolicy: Always
    terminationGracePeriodSeconds: 30
    dnsPolicy: ClusterFirst
    securityContext: {}
    schedulerName: volcano
    tolerations:
    - key: node.kubernetes.io/not-ready
      operator: Exists
      effect: NoExecute
      tolerationSeconds: 300
    - key: node.kubernetes.io/unreachable
      operator: Exists
      effect: NoExecute
      tolerationSeconds: 300
    priority: 0
    enableServiceLinks: true
    preemptionPolicy: PreemptLowerPriority
  status:
    phase: Pending
    qosClass: BestEffort
- apiVersion: v1
  kind: Pod
  metadata:
    name: no-queue
    namespace: team
    uid: 1c54bdbd-971a-45cb-8238-da16e6581cdb
    resourceVersion: '340'
    generation: 1
    creationTimestamp: '2026-12-25T19:22:33Z'
    labels:
      spark-role: driver
  spec:
    containers:
    - name: main
      image: example.invalid/main
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
      imagePullPolicy: Always
    restartPolicy: Always
    terminationGracePeriodSeconds: 30
    dnsPolicy: ClusterFirst
    securityContext: {}
    schedulerName: yunikorn
    tolerations:
    - key: node.kubernetes.io/not-ready
      operator: Exists
      effect: NoExecute
      tolerationSeconds: 300
    - key: node.kubernetes.io/unreachable
      operator: Exists
      effect: NoExecute
      tolerationSeconds: 300
    priority: 0
    enableServiceLinks: true
    preemptionPolicy: PreemptLowerPriority
  status:
    phase: Pending
    qosClass: BestEffort
- apiVersion: v1
  kind: Pod
  metadata:
    name: old
    namespace: team
    uid: 2f584c6b-4a8f-4389-80c9-b1380de45d20
    resourceVersion: '333'
    generation: 1
    creationTimestamp: '2026-12-25T19:22:33Z'
    labels:
      eventrules.io/cleanup: 'true'
  spec:
    containers:
    - name: main
      image: example.invalid/main
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
      imagePullPolicy: Always
    restartPolicy: Always
    terminationGracePeriodSeconds: 30
    dnsPolicy: ClusterFirst
    nodeName: n1
    securityContext: {}
    schedulerName: default-scheduler
    tolerations:
    - key: node.kubernetes.io/not-ready
      operator: Exists
      effect: NoExecute
      tolerationSeconds: 300
    - key: node.kubernetes.io/unreachable
      operator: Exists
      effect: NoExecute
      tolerationSeconds: 300
    priority: 0
    enableServiceLinks: true
    preemptionPolicy: PreemptLowerPriority
  status:
    phase: Failed
    containerStatuses:
    - name: main
      state:
        terminated:
          exitCode: 137
          reason: Error
          startedAt: null
          finishedAt: '2020-01-01T00:00:00Z'
          containerID: containerd://1
      lastState: {}
      ready: false
      restartCount: 0
      image: main
      imageID: ''
    qosClass: BestEffort
- apiVersion: v1
  kind: Pod
  metadata:
    name: placed
    namespace: team
    uid: 71a6f122-b07d-4e03-a6c2-ecdca05f2fea
    resourceVersion: '338'
    generation: 1
    creationTimestamp: '2026-12-25T19:22:33Z'
    annotations:
      eventrules.io/flavors: spot
  spec:
    containers:
    - name: main
      image: example.invalid/main
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
      imagePullPolicy: Always
    restartPolicy: Always
    terminationGracePeriodSeconds: 30
    dnsPolicy: ClusterFirst
    securityContext: {}
    schedulerName: none
    tolerations:
    - key: node.kubernetes.io/not-ready
      operator: Exists
      effect: NoExecute
      tolerationSeconds: 300
    - key: node.kubernetes.io/unreachable
      operator: Exists
      effect: NoExecute
      tolerationSeconds: 300
    priority: 0
    enableServiceLinks: true
    preemptionPolicy: PreemptLowerPriority
    schedulingGates:
    - name: eventrules.io/placement
  status:
    phase: Pending
    conditions:
    - type: PodScheduled
      status: 'False'
      lastProbeTime: null
      lastTransitionTime: '2026-12-25T19:22:33Z'
      reason: SchedulingGated
      message: Scheduling is blocked due to non-empty scheduling gates
    qosClass: BestEffort
- apiVersion: v1
  kind: Pod
  metadata:
    name: queued
    namespace: team
    uid: 63132c13-eaad-416f-8d98-bcc5d33c9509
    resourceVersion: '339'
    generation: 1
    creationTimestamp: '2026-12-25T19:22:33Z'
    labels:
      spark-role: driver
  spec:
    containers:
    - name: main
      image: example.invalid/main
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
      imagePullPolicy: Always
    restartPolicy: Always
    terminationGracePeriodSeconds: 30
    dnsPolicy: ClusterFirst
    securityContext: {}
    schedulerName: yunikorn
    tolerations:
    - key: node.kubernetes.io/not-ready
      operator: Exists
      effect: NoExecute
      tolerationSeconds: 300
    - key: node.kubernetes.io/unreachable
      operator: Exists
      effect: NoExecute
      tolerationSeconds: 300
    priority: 0
    enableServiceLinks: true
    preemptionPolicy: PreemptLowerPriority
    schedulingGates:
    - name: eventrules.io/queue
  status:
    phase: Pending
    conditions:
    - type: PodScheduled
      status: 'False'
      lastProbeTime: null
      lastTransitionTime: '2026-12-25T19:22:33Z'
      reason: SchedulingGated
      message: Scheduling is blocked due to non-empty scheduling gates
    qosClass: BestEffort
- apiVersion: v1
  kind: Pod
  metadata:
    name: running-executor
    namespace: team
    uid: 2d3cbfee-2bec-43fa-b2a4-b42ed80e6bed
    resourceVersion: '348'
    generation: 1
    creationTimestamp: '2026-12-25T19:22:33Z'
    labels:
      spark-role: executor
      sparkoperator.k8s.io/app-name: etl
      sparkoperator.k8s.io/submission-id: current
  spec:
    containers:
    - name: main
      image: example.invalid/main
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
      imagePullPolicy: Always
    restartPolicy: Always
    terminationGracePeriodSeconds: 30
    dnsPolicy: ClusterFirst
    nodeName: n1
    securityContext: {}
    schedulerName: default-scheduler
    tolerations:
    - key: node.kubernetes.io/not-ready
      operator: Exists
      effect: NoExecute
      tolerationSeconds: 300
    - key: node.kubernetes.io/unreachable
      operator: Exists
      effect: NoExecute
      tolerationSeconds: 300
    priority: 0
    enableServiceLinks: true
    preemptionPolicy: PreemptLowerPriority
  status:
    phase: Running
    qosClass: BestEffort
- apiVersion: v1
  kind: Pod
  metadata:
    name: waiting-executor
    namespace: team
    uid: ac32128e-6673-47fa-b903-064c5e050798
    resourceVersion: '346'
    generation: 1
    creationTimestamp: '2026-12-25T19:22:33Z'
    labels:
      spark-role: executor
      sparkoperator.k8s.io/app-name: etl
      sparkoperator.k8s.io/submission-id: current
  spec:
    containers:
    - name: main
      image: example.invalid/main
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
      imagePullPolicy: Always
    restartPolicy: Always
    terminationGracePeriodSeconds: 30
    dnsPolicy: ClusterFirst
    securityContext: {}
    schedulerName: none
    tolerations:
    - key: node.kubernetes.io/not-ready
      operator: Exists
      effect: NoExecute
      tolerationSeconds: 300
    - key: node.kubernetes.io/unreachable
      operator: Exists
      effect: NoExecute
      tolerationSeconds: 300
    priority: 0
    enableServiceLinks: true
    preemptionPolicy: PreemptLowerPriority
  status:
    phase: Pending
    qosClass: BestEffort
- apiVersion: v1
  kind: Pod
  metadata:
    name: zoned
    namespace: team
    uid: c57a4b98-2284-474d-ac87-eead622c7b76
    resourceVersion: '331'
    generation: 1
    creationTimestamp: '2026-12-25T19:22:33Z'
    labels:
      eventrules.io/copy-zone: 'true'
  spec:
    containers:
    - name: main
      image: example.invalid/main
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
      imagePullPolicy: Always
    restartPolicy: Always
    terminationGracePeriodSeconds: 30
    dnsPolicy: ClusterFirst
    nodeName: n1
    securityContext: {}
    schedulerName: default-scheduler
    tolerations:
    - key: node.kubernetes.io/not-ready
      operator: Exists
      effect: NoExecute
      tolerationSeconds: 300
    - key: node.kubernetes.io/unreachable
      operator: Exists
      effect: NoExecute
      tolerationSeconds: 300
    priority: 0
    enableServiceLinks: true
    preemptionPolicy: PreemptLowerPriority
  status:
    phase: Pending
    qosClass: BestEffort
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: earlier
    namespace: apply
    uid: 9b0aa0b0-dc85-47e0-8866-a5e6866b2c81
    resourceVersion: '319'
    creationTimestamp: '2026-12-25T19:22:28Z'
    labels:
      done.eventrules.io/apply: u9cabb0a5413d
  data:
    mode: old
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: settings
    namespace: apply
    uid: 24f8898a-6bc2-4270-a647-1cfe583b0b95
    resourceVersion: '354'
    creationTimestamp: '2026-12-25T19:22:34Z'
  data:
    mode: old
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: settings
    namespace: deleted
    uid: 6760563e-a791-4a82-a7c7-00e8e4cae783
    resourceVersion: '357'
    creationTimestamp: '2026-12-25T19:22:34Z'
  data:
    mode: old
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: settings
    namespace: every-message
    uid: a2be5cc8-110a-4068-aa8d-1c760ab3c7d3
    resourceVersion: '349'
    creationTimestamp: '2026-12-25T19:22:34Z'
  data:
    mode: new
    size: '2'
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: settings
    namespace: no-label
    uid: a424a664-1663-4c8a-93d9-464436c7a7d6
    resourceVersion: '352'
    creationTimestamp: '2026-12-25T19:22:34Z'
  data:
    mode: new
    size: '2'
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: earlier
    namespace: once-per
    uid: 8bbfdfe6-2cc6-4e79-a010-4e71f89cd4de
    resourceVersion: '322'
    creationTimestamp: '2026-12-25T19:22:28Z'
    labels:
      done.eventrules.io/once-per: u1d1df405a48f-b605e54d5f1b6959
  data:
    mode: new
    text: "gr\xF6\xDFe < \"2\"\n"
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: settings
    namespace: once-per
    uid: fbb14959-81a7-44b5-ac24-7f1de7c182ec
    resourceVersion: '350'
    creationTimestamp: '2026-12-25T19:22:34Z'
  data:
    mode: new
    size: '2'
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: settings
    namespace: only-report
    uid: f8f96b11-0219-472c-a8bd-1a05c9fd35ea
    resourceVersion: '355'
    creationTimestamp: '2026-12-25T19:22:34Z'
  data:
    mode: old
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: settings
    namespace: refuse
    uid: c00aef32-9031-4aa5-bd43-f386aead2f18
    resourceVersion: '358'
    creationTimestamp: '2026-12-25T19:22:34Z'
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: earlier
    namespace: resync
    uid: 80493ef8-bf2e-485d-9827-9cb8261a6fac
    resourceVersion: '235'
    creationTimestamp: '2026-12-25T19:22:28Z'
  data:
    mode: old
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: settings
    namespace: resync
    uid: 8d1e1033-5257-4335-a0c9-68cff457d2b5
    resourceVersion: '353'
    creationTimestamp: '2026-12-25T19:22:34Z'
  data:
    mode: new
    size: '2'
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: earlier
    namespace: skip-first
    uid: a96be248-6d1e-43ed-84eb-928118d564d6
    resourceVersion: '323'
    creationTimestamp: '2026-12-25T19:22:28Z'
    labels:
      done.eventrules.io/skip-first: u03128794ae23-3ced9f818e96f9c4
  data:
    mode: new
    text: "gr\xF6\xDFe < \"2\"\n"
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: settings
    namespace: skip-first
    uid: ad189957-4b88-4477-89c1-4c27e95a4622
    resourceVersion: '351'
    creationTimestamp: '2026-12-25T19:22:34Z'
  data:
    mode: new
    size: '2'
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: settings
    namespace: team
    uid: 5803d847-47aa-46b1-a84c-136c7e935233
    resourceVersion: '320'
    creationTimestamp: '2026-12-25T19:22:28Z'
    labels:
      done.eventrules.io/configmap-restart: ude2b74f8623a-02240a4ae2284e9a
      eventrules.io/restart: 'true'
  data:
    mode: new
    text: "gr\xF6\xDFe < \"2\"\n"
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: settings
    namespace: updated
    uid: e1dd61ac-3175-46d4-aed0-299d84e82a56
    resourceVersion: '356'
    creationTimestamp: '2026-12-25T19:22:34Z'
  data:
    mode: old
- apiVersion: v1
  kind: Secret
  metadata:
    name: earlier-02b1ee8ec6
    namespace: once-per
    uid: c011cc7c-3ef3-4c89-8c8b-2033b2e87672
    resourceVersion: '315'
    creationTimestamp: '2026-12-25T19:22:33Z'
    ownerReferences:
    - apiVersion: v1
      kind: ConfigMap
      name: earlier
      uid: 8bbfdfe6-2cc6-4e79-a010-4e71f89cd4de
  type: Opaque
- apiVersion: v1
  kind: Secret
  metadata:
    name: api
    namespace: receiver
    uid: c3a1f23e-13fc-49d5-8f66-af0fd46d092c
    resourceVersion: '312'
    creationTimestamp: '2026-12-25T19:22:32Z'
    labels:
      eventrules.io/copy: 'true'
  data:
    token: b2xk
  type: Opaque
- apiVersion: v1
  kind: Secret
  metadata:
    name: earlier-c429344cb8
    namespace: resync
    uid: 8fac545b-26eb-4f6c-97a0-7ce9ea221a64
    resourceVersion: '316'
    creationTimestamp: '2026-12-25T19:22:33Z'
  type: Opaque
- apiVersion: v1
  kind: Secret
  metadata:
    name: api
    namespace: shared-secrets
    uid: 8c220117-e76b-4e97-a73b-917809c140ca
    resourceVersion: '321'
    creationTimestamp: '2026-12-25T19:22:28Z'
    annotations:
      eventrules.io/copy-to: receiver
  data:
    token: bmV3
  type: Opaque
- apiVersion: v1
  kind: Secret
  metadata:
    name: late
    namespace: shared-secrets
    uid: ea3ed139-8da8-4eb8-a7ff-d0f71f6b79db
    resourceVersion: '326'
    creationTimestamp: '2026-12-25T19:22:33Z'
    annotations:
      eventrules.io/copy-to: late-receiver
  data:
    token: bmV3
  type: Opaque
- apiVersion: v1
  kind: ServiceAccount
  metadata:
    name: earlier
    namespace: apply
    uid: ed7becd5-4cb6-4206-9f4e-c68169c44739
    resourceVersion: '318'
    creationTimestamp: '2026-12-25T19:22:33Z'
    labels:
      mode: old
    managedFields:
    - manager: eventrules-apply
      operation: Apply
      apiVersion: v1
      time: '2026-12-25T19:22:33Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            f:mode: {}
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    name: web
    namespace: team
    uid: 738de98a-c172-4372-841b-0b35be0ad566
    resourceVersion: '327'
    generation: 1
    creationTimestamp: '2026-12-25T19:22:33Z'
    labels:
      eventrules.io/restart: 'true'
  spec:
    replicas: 1
    selector:
      matchLabels:
        app: web
    template:
      metadata:
        labels:
          app: web
      spec:
        volumes:
        - name: settings
          configMap:
            name: settings
            defaultMode: 420
        containers:
        - name: main
          image: example.invalid/main
          resources: {}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
          imagePullPolicy: Always
        restartPolicy: Always
        terminationGracePeriodSeconds: 30
        dnsPolicy: ClusterFirst
        securityContext: {}
        schedulerName: default-scheduler
    strategy:
      type: RollingUpdate
      rollingUpdate:
        maxUnavailable: 25%
        maxSurge: 25%
    revisionHistoryLimit: 10
    progressDeadlineSeconds: 600
  status: {}
- apiVersion: scheduling.k8s.io/v1
  kind: PriorityClass
  metadata:
    name: high
    uid: f174b5f3-7f36-4236-b798-36357ea50beb
    resourceVersion: '343'
    generation: 1
    creationTimestamp: '2026-12-25T19:22:33Z'
  value: 1
  preemptionPolicy: PreemptLowerPriority
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: ResourceFlavor
  metadata:
    creationTimestamp: '2026-12-25T19:22:33Z'
    generation: 1
    labels:
      eventrules.io/placement: allowed
    name: spot
    resourceVersion: '337'
    uid: 4ee88a71-ff59-41b7-bb3c-f88af8b58156
  spec:
    nodeLabels:
      capacity: spot
    tolerations:
    - key: spot
      operator: Exists
- apiVersion: sparkoperator.k8s.io/v1beta2
  kind: SparkApplication
  metadata:
    creationTimestamp: '2026-12-25T19:22:34Z'
    generation: 1
    name: etl
    namespace: lists
    resourceVersion: '362'
    uid: 6a1aae7d-6ed8-4c2a-bc69-027b8c2e149c
  spec:
    arguments:
    - --fast
    deps:
      jars:
      - old.jar
    driver:
      env:
      - name: OLD
        value: '1'
      tolerations:
      - key: own
    executor: {}
    mainApplicationFile: local:///etl.jar
    sparkVersion: 3.5.0
    type: Scala
    volumes:
    - name: scratch
    - name: data
- apiVersion: sparkoperator.k8s.io/v1beta2
  kind: SparkApplication
  metadata:
    creationTimestamp: '2026-12-25T19:22:33Z'
    generation: 1
    labels:
      eventrules.io/recycle-executors: all
    name: etl
    namespace: team
    resourceVersion: '345'
    uid: 6c2c0f30-1c6c-420e-b961-8f0dac632122
  spec:
    driver: {}
    executor:
      priorityClassName: high
    mainApplicationFile: local:///etl.jar
    sparkVersion: 3.5.0
    type: Scala
  status:
    applicationState:
      state: RUNNING
    driverInfo: {}
    submissionID: current
- apiVersion: sparkoperator.k8s.io/v1beta2
  kind: SparkApplication
  metadata:
    creationTimestamp: '2026-12-25T19:22:33Z'
    generation: 1
    labels:
      eventrules.io/size: small
    name: sized
    namespace: team
    resourceVersion: '342'
    uid: 285d7c41-fc32-4bc9-a865-0698a4a788eb
  spec:
    driver: {}
    executor: {}
    mainApplicationFile: local:///etl.jar
    sparkVersion: 3.5.0
    suspend: true
    type: Scala
