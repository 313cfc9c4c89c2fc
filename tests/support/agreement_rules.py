"""Generates a rule on ConfigMaps, and the versions that its object goes through, from a seed."""

import random
from typing import NamedTuple

EVENTS = [
    *(["ADD"], ["UPDATE"], ["DELETE"], ["SYNC"], ["SCHEDULE"]),
    *(["ADD", "DELETE"], ["UPDATE", "DELETE"]),
    *(["ADD", "UPDATE"], ["ADD", "UPDATE"], ["ADD", "UPDATE"], ["ADD", "UPDATE", "DELETE"]),
]
# The engine starts at 13:00:30, and again an hour later. That is a new tick, the same tick, and
# a tick that is past its deadline.
SCHEDULES = ["0 * * * *", {"cron": "0 13 * * *", "deadline": "3h"}, "0 13 * * *"]
WRITTEN_KEYS = ("out0", "out1", "out2", "1", "2", "3")
DELETE_ITSELF = {"delete": {}, "when": "object.data.value == 'b'"}
END_THE_MATCH = {"patch": {"data": {"pick": "no"}}}

# The engine reports a failure only once while its text stays the same. So a version that breaks
# `size` follows one that breaks `weight`, and at most one item is bad.
AMOUNTS = ["quantity(object.data.weight)", "quantity(object.data.size)"]
FRAGILE = " ".join(f"{{{{ {each} }}}}" for each in AMOUNTS)
ITEMS = "split(object.data.items, ',')"
VALUE = "{{ object.data.value }}"
TEXTS = [
    "{{ event }} {{ object.data.stage }}",
    "{{ event }} {{ oldObject.data.value || '-' }} to {{ object.data.value }}",
    "{{ event }} {{ site.data.role }} {{ absent.data.role || '-' }}",
    VALUE,
]
CONDITIONS = [
    "object.data.value == 'a'",
    "object.data.value != oldObject.data.value",
    "event != 'UPDATE'",
    "oldObject",
]
FILTERS = [
    {},
    {},
    {"when": "object.data.pick == 'yes'"},
    {"labels": "tier=gold"},
    {"when": ["object.data.pick == 'yes'", "object.data.value != oldObject.data.value"]},
    {"when": ["object.data.pick == 'yes'", *AMOUNTS]},
]
CHECK = {"that": "object.data.ready == 'yes'", "message": "{{ object.data.stage }} is not ready"}


class Scenario(NamedTuple):
    name: str  # Of the rule, and of the object that it watches.
    events: list
    rule: dict
    versions: list  # Four merge patches. Each of the first and third is followed by a change.
    neighbours: list  # The name, labels and data of each object that the rule may look up.
    shows_labels: bool  # Whether its first UPDATE case keeps idempotency labels and the uid.


def generate(seed, url="http://127.0.0.1/hook"):
    rng, name = random.Random(seed), f"s{seed}x"
    events = rng.choice(EVENTS)
    rule = _rule(rng, name, events, url)
    versions = []
    for number in (1, 3):
        first = _version(rng, number, "weight", may_have_bad_item=True)
        has_bad_item = "x" in first["data"]["items"]
        second = _version(rng, number + 1, "size", may_have_bad_item=not has_bad_item)
        # To a test, a SYNC is always due. To the engine, another rule's label is no change.
        if events != ["SYNC"] and rng.random() < 0.12:
            second = {"metadata": {"labels": {"done.eventrules.io/other": str(number)}}}
        versions += [first, second]
    if rng.random() < 0.1:  # As on a copy of another object.
        versions[0]["metadata"]["labels"][f"done.eventrules.io/{name}"] = "u0123456789ab"
    neighbours = [(f"site-{name}", {}, {"role": "site"})]
    if any(each.get("forEach") == "peers" for each in rule["triggers"]):
        neighbours += [(f"{role}-{name}", {"of": name}, {"role": role}) for role in "ab"]
    shows_labels = END_THE_MATCH in rule["triggers"] or rng.random() < 0.4
    return Scenario(name, events, rule, versions, neighbours, shows_labels)


def _version(rng, number, fragile_key, may_have_bad_item):
    def mostly(usual, other):
        return usual if rng.random() < 0.8 else other

    items = rng.sample("123", rng.randint(1, 2))
    if may_have_bad_item and rng.random() < 0.4:
        items.insert(rng.randint(0, len(items)), "x")
    data = {
        "stage": f"v{number}",
        "pick": mostly("yes", "no"),
        "ready": mostly("yes", "no"),
        "value": rng.choice("ab"),
        "items": ",".join(items),
        "weight": "1",
        "size": "1",
    }
    if rng.random() < (0.5 if number % 2 else 0.25):
        data[fragile_key] = "heavy"
    return {"metadata": {"labels": {"tier": mostly("gold", "tin")}}, "data": data}


def _rule(rng, name, events, url):
    is_timed = events == ["SCHEDULE"]
    when = {"schedule": rng.choice(SCHEDULES)} if is_timed else {"events": events}
    triggers = [_trigger(rng, name, number, url) for number in range(rng.choice([1, 2, 2, 3, 3]))]
    rule = {
        "name": name,
        "watch": {"resource": "configmaps", "namespaces": ["$NS"], **when},
        "filter": {"prefix": name, **rng.choice(FILTERS)},
        "triggers": triggers,
    }
    if rng.random() < 0.25:
        rule["checks"] = [CHECK]
    if "ADD" in events and rng.random() < 0.35:
        rule |= {"oncePer": "object.data.value", "skipFirst": rng.random() < 0.4}
    if "ADD" in events and rng.random() < 0.25:
        rule["label"] = False
    # With all three, an UPDATE after the rule's own deletion could not be told from its DELETE.
    if events not in (["DELETE"], ["ADD", "UPDATE", "DELETE"]) and rng.random() < 0.2:
        # Only the label can show a case that the rule has fired on what no longer matches.
        endings = [DELETE_ITSELF, END_THE_MATCH] if rule.get("label", True) else [DELETE_ITSELF]
        triggers[-1] = rng.choice(endings)
    if any("delete" in each for each in triggers) and rng.random() < 0.7:
        rule["limit"] = {"count": 100, "per": "1s"}  # Otherwise the first deletion has to wait.
    lookups = {
        "site": {"get": {"resource": "configmaps", "name": f"site-{name}"}},
        "absent": {"get": {"resource": "configmaps", "name": "absent"}},
        "peers": {"list": {"resource": "configmaps", "labels": {"of": name}}},
    }
    return rule | {"context": {key: each for key, each in lookups.items() if key in str(triggers)}}


def _trigger(rng, name, number, url):
    def send(text):
        call = {"url": url, "body": {"rule": name, "text": text}}
        return rng.choice([{"log": text}, {"http": call}])

    def patch(text, key=f"out{number}"):
        return {"patch": {"data": {key: text}}}

    text = rng.choice(TEXTS)
    fragile = f"{text} {FRAGILE}" if rng.random() < (0.6 if number else 0.2) else text
    for_item = f"{text} {{{{ quantity(item) }}}}"
    on_peers = {"forEach": "peers", "target": "item"}
    trigger = rng.choice(
        [
            send(fragile),
            send(fragile),
            patch(fragile),
            patch(fragile),
            patch(fragile) | {"target": rng.choice(["site", "site", "absent"])},
            send(for_item) | {"forEach": ITEMS},
            patch(for_item, "{{ item }}") | {"forEach": ITEMS},
            patch(text) | on_peers,
            {"delete": {"propagationPolicy": "Background"}, **on_peers},
        ]
    )
    if rng.random() < 0.25:
        on_item = ["item.data.role == 'a'"] * 3 if trigger.get("forEach") == "peers" else []
        trigger["when"] = rng.choice(CONDITIONS + on_item)
    return trigger
