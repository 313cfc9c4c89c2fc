# Gives a namespace a quota, a limit range and a default-deny NetworkPolicy, and puts one back as
# soon as it is deleted. To do without one, remove the label first. The policy blocks DNS too, so
# add policies for the traffic that you want.
#
# Opt in: label the namespace eventrules.io/defaults=true.
# Cannot: act before the namespace's first pods do, or undo an edit. An object of the same name is
#   left as it is, so delete it to get new amounts, or those of another use.
# Trust: whoever can label a namespace can cut off its traffic, or leave the label off.
params:
  quota: {requests.cpu: "10", requests.memory: 20Gi, pods: "100"} # The quota's hard limits.
  requests: {cpu: 100m, memory: 128Mi} # For a container that has none.
  deny: [Ingress, Egress] # The traffic that the policy blocks. Empty: no policy.
  optIn: "true" # The value of the label eventrules.io/defaults.
  namespaces: [] # Names or patterns. Empty: all.
  dryRun: false # Only report.
---
name: namespace-defaults
dryRun: "{{ params.dryRun }}"
watch:
  resource: namespaces
  namespaces: "{{ params.namespaces }}"
  events: [SYNC]
filter:
  labels: >- # Other spellings of true fail the check.
    eventrules.io/defaults in
    ({{ if(params.optIn == 'true', 'true,True,TRUE,yes,on,enabled,1', params.optIn) }})
context:
  limits: {get: {resource: limitranges, name: default-limits}, watch: true}
  quota: {get: {resource: resourcequotas, name: default-quota}, watch: true}
  policy: {get: {resource: networkpolicies.networking.k8s.io, name: default-deny}, watch: true}
checks:
  - that: object.metadata.labels."eventrules.io/defaults" == params.optIn
    message: to opt in, set the label eventrules.io/defaults to {{ params.optIn }}
triggers:
  # First, since the quota refuses pods that have no requests.
  - when: "!limits"
    create:
      apiVersion: v1
      kind: LimitRange
      metadata: {name: default-limits}
      spec:
        limits:
          - type: Container
            # No default limit: a container that requests more, and sets none, would be refused.
            defaultRequest: "{{ params.requests }}"
  - when: "!quota"
    create:
      apiVersion: v1
      kind: ResourceQuota
      metadata: {name: default-quota}
      spec:
        hard: "{{ params.quota }}"
  - when: ["!policy", params.deny]
    create:
      apiVersion: networking.k8s.io/v1
      kind: NetworkPolicy
      metadata: {name: default-deny}
      spec:
        podSelector: {}
        policyTypes: "{{ params.deny }}"
