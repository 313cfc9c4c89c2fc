"""`eventrules test` expects what the engine does, on generated rules and objects."""

from collections import Counter

from tests.support.agreement import ModelRun, failures, judge, record
from tests.support.agreement_rules import generate
from tests.support.model import NAMESPACE
from tests.support.virtual_time import run

SEEDS, RULES_PER_ENGINE = 270, 10


def traits(scenario, case, earlier):
    """Which of the situations that the generator aims at this case is in."""
    rule, event = scenario.rule, case["event"]
    done = [] if case["expect"] == "nothing" else case["expect"]
    acts = len(done) > len(failures(done))
    messages = [each for each in done if "log" in each or "http" in each]
    is_labelled = f"done.eventrules.io/{scenario.name}" in case["object"]["metadata"]["labels"]
    was_midway = event == "UPDATE" and "ADD" in scenario.events
    was_midway &= 0 < len(failures(earlier)) < len(earlier)
    found = {
        f"{kind} fires": event == kind and acts
        for kind in ("ADD", "UPDATE", "DELETE", "SYNC", "SCHEDULE")
    }
    found |= {
        kind: any(kind in each for each in done)
        for kind in ("patch", "delete", "http", "log", "unchanged", "failed", "refused")
    }
    return found | {
        "nothing": not done,
        "acts on another object": any(each["target"] != scenario.name for each in done),
        "acts, and then fails": acts and bool(failures(done)),
        "labelled, and fires": is_labelled and acts,
        "labelled, and does nothing": is_labelled and not done,
        "oncePer fires again": is_labelled and "oncePer" in rule and event == "ADD" and acts,
        "skipFirst fires": rule.get("skipFirst", False) and acts,
        "label: false fires": rule.get("label") is False and acts,
        "no change": event == "UPDATE" and "data" not in case["oldObject"],
        "refused, and now fires": any("refused" in each for each in earlier) and acts,
        "a stopped ADD goes on": was_midway and acts,
        "a stopped ADD fails again": was_midway and bool(failures(done)),
        "UPDATE follows a stopped ADD": was_midway and "UPDATE" in str(messages),
    }


def test_a_case_expects_what_the_engine_does(tmp_path):
    recorded, counts = [], Counter()
    for first in range(0, SEEDS, RULES_PER_ENGINE):
        scenarios = [generate(seed) for seed in range(first, first + RULES_PER_ENGINE)]
        recorded += run(record(ModelRun(), scenarios))
    judge(tmp_path, recorded, NAMESPACE)

    for each in recorded:
        counts.update(traits(*each))
    assert len(recorded) >= 900
    assert [trait for trait, count in counts.items() if count < 5] == []
