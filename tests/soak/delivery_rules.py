"""The rules with no object. Each creates a ConfigMap, and then makes a call that may be refused."""

from tests.soak.direct import NAMESPACE
from tests.soak.step_rules import DEADLINE_SECONDS, TICK_SECONDS

REQUESTS, TICKS = "requests", "ticks"
PATH = "/soak"
_TRIGGERS = """
triggers:
  - create:
      apiVersion: v1
      kind: ConfigMap
      metadata: {generateName: %(name)s-, namespace: %(namespace)s}
      data: {id: "{{ %(id)s }}"}
  - http: {url: "%(url)s/%(name)s", body: {id: "{{ %(id)s }}"}}
"""
_REQUESTS = f"""
name: {REQUESTS}
watch: {{webhook: {{path: {PATH}, auth: {{token: {{fromEnv: HOOK_TOKEN}}}}}}}}
filter: {{when: request.body.wanted}}
"""
_TICKS = f"""
name: {TICKS}
watch: {{schedule: {{cron: "@every {TICK_SECONDS}s", deadline: {DEADLINE_SECONDS}s}}}}
"""


def delivery_rules(url):
    common = {"namespace": NAMESPACE, "url": url}
    return [
        _REQUESTS + _TRIGGERS % {**common, "name": REQUESTS, "id": "request.body.id"},
        _TICKS + _TRIGGERS % {**common, "name": TICKS, "id": "tick"},
    ]
