import re

from eventrules.language.expressions.functions import FUNCTIONS
from tests.support.offline import run_offline
from tests.support.pages import DOCS, blocks, section

PAGE = (DOCS / "kyverno.md").read_text(encoding="utf-8")
CASES = """
cases:
  - name: gives a user to the container that has none, and keeps root
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers:
          - {name: app, image: app}
          - {name: agent, image: agent, securityContext: {runAsUser: 0}}
    expect:
      - patch:
          spec:
            containers:
              - {name: app, securityContext: {runAsUser: 1000}}
              - {name: agent, securityContext: {runAsUser: 0}}
"""


def names(text):
    return set(re.findall(r"`([a-z0-9_]+)`", text))


def test_the_rule_gives_a_default(tmp_path):
    [rule] = blocks("yaml", PAGE)
    tested = run_offline(tmp_path, "test .", {"r.yaml": rule, "r.test.yaml": CASES})
    assert tested.status == 0, tested.output
    assert run_offline(tmp_path, "check --strict r.yaml").status == 0


def test_the_functions_that_we_claim_exist_and_the_others_do_not():
    kept, _, table = section("Functions", PAGE).partition("|")
    arithmetic, *others = re.findall(r"(?m)^\| (`.*) \| (.*) \|$", table)
    assert names(kept + "".join(arithmetic)) <= set(FUNCTIONS)
    assert others
    for theirs, ours in others:
        assert names(ours) <= set(FUNCTIONS)
        assert not names(theirs) & set(FUNCTIONS)
