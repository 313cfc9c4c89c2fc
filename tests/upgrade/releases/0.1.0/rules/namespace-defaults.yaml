# Gives a namespace a quota, a limit range and a default-deny NetworkPolicy, once.
#
# Opt in: label the namespace eventrules.io/defaults=true.
# Change: the amounts. The policy blocks DNS too, so add policies for the traffic that you want.
# Cannot: act before the namespace's first pods do, or put back what is edited or deleted later.
#   An object of the same name is left as it is.
# Trust: whoever can label a namespace can cut off its traffic, or leave the label off.
name: namespace-defaults
watch:
  resource: namespaces
filter:
  labels: eventrules.io/defaults=true
triggers:
  # First, since the quota refuses pods that have no requests.
  - create:
      apiVersion: v1
      kind: LimitRange
      metadata: {name: default-limits}
      spec:
        limits:
          - type: Container
            # No default limit: a container that requests more, and sets none, would be refused.
            defaultRequest: {cpu: 100m, memory: 128Mi}
  - create:
      apiVersion: v1
      kind: ResourceQuota
      metadata: {name: default-quota}
      spec:
        hard: {requests.cpu: "10", requests.memory: 20Gi, pods: "100"}
  - create:
      apiVersion: networking.k8s.io/v1
      kind: NetworkPolicy
      metadata: {name: default-deny}
      spec:
        podSelector: {}
        policyTypes: [Ingress, Egress]
