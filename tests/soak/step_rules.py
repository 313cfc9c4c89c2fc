"""The rules of several steps. Each has pods of its own, and begins its steps once for each."""

from typing import NamedTuple

from tests.soak.direct import NAMESPACE

PREFIX = "steps-"
OPT_OUT = "keep"
# A tick is missed in an outage that lasts as long as a leader may go without renewing its Lease.
TICK_SECONDS, DEADLINE_SECONDS = 15, 10

# The first patch ends the match.
_TRIGGERS = {
    "first": """patch: {metadata: {annotations: {state: begun, first: "%(tick)s"}}}""",
    "call": """http: {url: "%(url)s/call/{{ object.metadata.name }}"}""",
    "notice": """http: {url: "%(url)s/notice/{{ object.metadata.name }}"}""",
    "last": """patch: {metadata: {annotations: {last: "true"}}}""",
    "delete": "delete: {}",
}
_RULE = """
name: %(name)s
watch: {resource: pods, namespaces: [%(namespace)s], %(watch)s}
filter:
  prefix: %(name)s-
  labels: "!%(opt_out)s"
  when:
    - object.metadata.annotations.state == 'due'
    - to_number(object.metadata.annotations.revision) >= `%(revision)d`
    %(when)s
retry: {maxDelay: 1s}
%(limit)s
triggers:
"""


class StepRule(NamedTuple):
    name: str
    event: str
    steps: tuple
    drops: bool = False

    def text(self, url, revision):
        """It matches no pod that was made for an earlier revision."""
        is_timed = self.event == "SCHEDULE"
        schedule = f"schedule: {{cron: '@every {TICK_SECONDS}s', deadline: {DEADLINE_SECONDS}s}}"
        became_due = "- oldObject.metadata.annotations.state == 'new'"
        triggers = "".join(f"  - {_TRIGGERS[step]}\n" for step in self.steps)
        return (_RULE + triggers) % {
            "name": self.name,
            "namespace": NAMESPACE,
            "watch": schedule if is_timed else f"events: {self.event}",
            "opt_out": OPT_OUT,
            "revision": revision,
            "when": became_due if self.event == "UPDATE" else "",
            "limit": "limit: {count: 1, per: 6s, overflow: drop}" if self.drops else "",
            "tick": "{{ tick }}" if is_timed else "true",
            "url": url,
        }


_PATCHES = ("first", "call", "last")
STEP_RULES = [
    StepRule(f"{PREFIX}add", "ADD", _PATCHES),
    StepRule(f"{PREFIX}sync", "SYNC", _PATCHES),
    StepRule(f"{PREFIX}schedule", "SCHEDULE", _PATCHES),
    StepRule(f"{PREFIX}update", "UPDATE", _PATCHES),
    StepRule(f"{PREFIX}delete", "DELETE", ("notice", "call")),
    StepRule(f"{PREFIX}expire", "ADD", ("first", "call", "delete")),
    StepRule(f"{PREFIX}remove", "ADD", ("delete", "call")),
    StepRule(f"{PREFIX}drop", "ADD", _PATCHES, drops=True),
]
