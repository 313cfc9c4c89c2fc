"""Counts lost and repeated writes from what the API server says. The engine is never asked.

Two witnesses, since each has a blind spot. The audit log shows a repeat that changed nothing, but
may lose its last lines when the server is killed. A pod's tolerations show each append that landed.
"""

from collections import Counter
from dataclasses import dataclass

from tests.soak.audit import pod_writes
from tests.soak.step_rules import PREFIX

TOLERATION = "livy-only"


def copies_in(pod):
    return sum(each.get("key") == TOLERATION for each in pod["spec"].get("tolerations", ()))


@dataclass
class Balance:
    matches: int
    lost: list  # Each of these holds names of pods.
    repeated: list
    stray: list  # Written, though no rule matches them.

    @property
    def is_clean(self):
        return self.matches > 0 and not (self.lost or self.repeated or self.stray)


class Ledger:
    def __init__(self, audit_log, user):
        self._audit_log, self._user = audit_log, user
        self.matches = set()
        self.fleeting = set()  # They match, but are deleted at once, so may go unhandled.
        self.copies = {}  # By name, as last seen.

    def note(self, pod):
        self.copies[pod["metadata"]["name"]] = copies_in(pod)

    def unhandled(self):
        return sorted(name for name in self.matches if not self.copies.get(name))

    def balance(self):
        writes = self.audited_writes() | Counter(self.copies)  # The larger of the two.
        return Balance(
            matches=len(self.matches),
            lost=self.unhandled(),
            repeated=sorted(name for name, count in writes.items() if count > 1),
            stray=sorted(writes.keys() - self.matches - self.fleeting),
        )

    def audited_writes(self):
        writes = pod_writes(self._audit_log, self._user)
        return Counter(each.pod for each in writes if not each.pod.startswith(PREFIX))
