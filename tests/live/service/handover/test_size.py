"""More unfinished events than the state has room for."""

from collections import Counter

from tests.support.handover import STATE, lost_events, on_delete, on_update, stop
from tests.support.operations import Listener

RULES_OF_EACH_KIND = 100
OBJECTS = 4
ONE_TRY = {"delay": "30m", "maxDelay": "30m"}


def test_failing_events_of_200_rules_never_burst_the_state_or_go_missing_in_silence(site, endpoint):
    def answered(status):
        calls = list(endpoint.requests)
        return Counter(call.json["rule"] for call in calls if call.status == status)

    kinds = {"updated": on_update, "deleted": on_delete}
    rules = {
        f"{kind}-{number}": make(f"{kind}-{number}", retry=ONE_TRY)
        for kind, make in kinds.items()
        for number in range(RULES_OF_EACH_KIND)
    }
    names = [f"a-config-map-with-a-name-of-the-usual-length-{n}" for n in range(OBJECTS)]
    events = len(rules) * len(names)
    site.create(*names)
    leader = site.lead("".join(rules.values()))
    endpoint.refuse(lambda call: True)
    for number, name in enumerate(names, 1):
        site.change(name)
        leader.wait_for(lambda number=number: answered(503).total() >= number * len(rules))
    site.wait_for_renewal()
    assert len(site.annotations()[STATE].encode()) < 64 * 1024
    assert Listener(leader).value("lease_errors_total") == 0
    stop(leader)
    assert len(site.annotations()[STATE].encode()) < 64 * 1024
    assert site.state()["rules"].keys() == rules.keys()

    endpoint.refuse(None)
    heir = site.lead("".join(rules.values()))
    lost = Counter(lost_events(heir))
    assert 0 < lost.total() < events
    heir.wait_for(lambda: answered(200).total() >= events - lost.total())
    stop(heir)
    assert answered(200) + lost == dict.fromkeys(rules, len(names))
    assert "lost the Lease" not in leader.stderr + heir.stderr
