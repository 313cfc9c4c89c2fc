from eventrules.planning.events.own_writes import Removal


def terminating_pod(deadline, *conditions):
    status = {"conditions": [{"type": name, "status": "True"} for name in conditions]}
    metadata = {"name": "a", "deletionTimestamp": deadline}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "status": status}


def test_an_eviction_that_shortens_the_grace_shows_in_two_versions():
    removal = Removal(terminating_pod("2030-01-01T00:00:30Z", "Ready"), evicted=True)
    versions = [
        terminating_pod("2030-01-01T00:00:30Z", "Ready", "DisruptionTarget"),
        terminating_pod("2030-01-01T00:00:05Z", "Ready", "DisruptionTarget"),
        terminating_pod("2030-01-01T00:00:05Z", "DisruptionTarget"),
    ]
    assert [removal.explains(each) for each in versions] == [True, True, False]
    assert [removal.shows_in_full(each) for each in versions] == [False, True, True]
