"""Groups, `circuit` and `switch`: how older Sensors say `||`."""

import pytest

from tests.support.argo import done, event_source, imported, old_dialect, refusal, sample_pod


def objects(circuit, switch=None, groups=None, second="db"):
    source, (gateway, sensor) = event_source(), old_dialect()
    events = source["spec"]["resource"]
    events |= {word: events["event"] | {"filter": {"prefix": word}} for word in ("web", "db")}
    groups = groups or {"webs": ["on-web"], "dbs": ["on-db"]}
    sensor["spec"] |= {
        "dependencies": [
            {"name": name, "gatewayName": "gateway", "eventName": event}
            for name, event in (("on-web", "web"), ("on-db", second))
        ],
        "dependencyGroups": [{"name": k, "dependencies": v} for k, v in groups.items()],
        "circuit": circuit,
    }
    sensor["spec"]["triggers"][0]["template"]["switch"] = switch
    return source, gateway, sensor


@pytest.mark.parametrize(
    ("circuit", "switch", "expected"),
    [
        ("webs || dbs", None, {"web", "db"}),
        ("webs", None, {"web"}),
        ("webs || dbs", {"any": ["dbs"]}, {"db"}),
        ("webs || dbs", {"all": ["webs"]}, {"web"}),
        ("webs || dbs", {"any": ["webs", "dbs"]}, {"web", "db"}),
    ],
)
def test_a_circuit_of_alternatives(circuit, switch, expected):
    result = imported(*objects(circuit, switch))
    assert {name for name in ("web", "db", "cache") if done(result, sample_pod(name))} == expected


@pytest.mark.parametrize(
    ("given", "named"),
    [
        (objects("webs && dbs"), "circuit`: waiting for events"),
        (objects("both", groups={"both": ["on-web", "on-db"]}), "[0].dependencies`: waiting"),
        (objects("webs || dbs", {"all": ["webs", "dbs"]}), "switch.all`: waiting"),
        (objects("webs", {"any": ["dbs"]}), "switch.any`: waiting"),
        (objects("caches"), "no dependency or group caches"),
        (objects("", {"any": ["dbs"]}), "switch`"),
        (objects("dbs", second="web"), "only to the first"),
    ],
)
def test_what_needs_more_than_one_event_is_left_out(given, named):
    assert named in refusal(*given)
