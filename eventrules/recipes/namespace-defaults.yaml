# Gives a namespace a quota, a limit range and a default-deny NetworkPolicy, and puts one back as
# soon as it is deleted. To do without one, remove the label first.
#
# Opt in: label the namespace eventrules.io/defaults=true.
# Change: the amounts. The policy blocks DNS too, so add policies for the traffic that you want.
# Cannot: act before the namespace's first pods do, or undo an edit. An object of the same name is
#   left as it is.
# Trust: whoever can label a namespace can cut off its traffic, or leave the label off.
name: namespace-defaults
watch:
  resource: namespaces
  events: [SYNC]
filter:
  labels: eventrules.io/defaults=true
context:
  limits: {get: {resource: limitranges, name: default-limits}, watch: true}
  quota: {get: {resource: resourcequotas, name: default-quota}, watch: true}
  policy: {get: {resource: networkpolicies.networking.k8s.io, name: default-deny}, watch: true}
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
            defaultRequest: {cpu: 100m, memory: 128Mi}
  - when: "!quota"
    create:
      apiVersion: v1
      kind: ResourceQuota
      metadata: {name: default-quota}
      spec:
        hard: {requests.cpu: "10", requests.memory: 20Gi, pods: "100"}
  - when: "!policy"
    create:
      apiVersion: networking.k8s.io/v1
      kind: NetworkPolicy
      metadata: {name: default-deny}
      spec:
        podSelector: {}
        policyTypes: [Ingress, Egress]
