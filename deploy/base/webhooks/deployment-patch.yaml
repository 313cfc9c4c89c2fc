# With one replica, a node's drain would leave none to take requests.
- op: replace
  path: /spec/replicas
  value: 2
- op: add
  path: /spec/template/spec/containers/0/args/-
  value: --webhooks=:8081
- op: add
  path: /spec/template/spec/containers/0/ports/-
  value: {name: webhooks, containerPort: 8081}
# Proxies learn late that a pod is going. The `sleep` action needs Kubernetes 1.30.
- op: add
  path: /spec/template/spec/containers/0/lifecycle
  value:
    preStop:
      exec:
        command: [python, -c, "import time; time.sleep(10)"]
# The usual 30 s, with 10 for preStop and 10 for the requests in flight.
- op: add
  path: /spec/template/spec/terminationGracePeriodSeconds
  value: 50
