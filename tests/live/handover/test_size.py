"""More unfinished events than the state has room for."""

from collections import Counter

from tests.support.handover import STATE, lost_events, on_delete, on_update, stop
from tests.support.operations import Listener

RULES_OF_EACH_KIND = 100
OBJECTS = 15
ONE_TRY = {"delay": "30m", "maxDelay": "30m"}


def test_thousands_of_failing_events_overflow_neither_the_state_nor_in_silence(site, endpoint):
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
    site.change(*names)
    leader.wait_for(lambda: len(endpoint.requests) >= events)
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
    heir.wait_for(lambda: len(endpoint.requests) >= 2 * events - lost.total())
    stop(heir)
    delivered = Counter(call.json["rule"] for call in endpoint.requests[events:])
    assert delivered + lost == dict.fromkeys(rules, len(names))
    assert "lost the Lease" not in leader.stderr + heir.stderr
