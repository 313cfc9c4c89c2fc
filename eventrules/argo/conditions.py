"""Which dependencies fire a trigger: its `conditions`, or the older `circuit` and `switch`."""

import re

from eventrules.argo.fields import Field

_NAME = r"[\s(]*[\w-]+[\s)]*"
_NO_JOIN = "waiting for events from several dependencies has no translation"
_JOIN_BY_HAND = "write a rule for one, which looks the others up in `context`"


def dependencies_of(spec: Field, template: Field) -> list[Field]:
    """Those that each fire the trigger by themselves."""
    listed = spec["dependencies"]
    by_name = {dependency["name"].required(): dependency for dependency in listed}
    if not by_name or len(by_name) < len(list(listed)):
        listed.refuse("Argo needs dependencies, each with its own name", "correct them")
    groups = {
        group.only("name", "dependencies")["name"].required(): group["dependencies"]
        for group in spec["dependencyGroups"]
    }
    given, switch = template["conditions"], template["switch"]
    if given:
        names = _alternatives(given)
    elif spec["circuit"] and groups:
        given = spec["circuit"]
        names = _switched(_alternatives(given), switch)
    elif switch:
        switch.refuse("it needs the Sensor's circuit and dependencyGroups", "add them")
    elif len(by_name) > 1:
        fix = "if any one of them is enough, give the trigger `conditions` with ||"
        listed.refuse(f"with no `conditions` all are needed, and {_NO_JOIN}", fix)
    else:
        names = list(by_name)
    members = dict.fromkeys(_only_member(groups[n]) if n in groups else n for n in names)
    for name in members:
        if name not in by_name:
            given.refuse(f"the Sensor has no dependency or group {name}", "correct the name")
        _require_heard(by_name[name], listed)
    return [by_name[name] for name in members]


def _alternatives(given: Field) -> list[str]:
    text = given.text()
    if "&&" in text:
        given.refuse(_NO_JOIN, _JOIN_BY_HAND)
    if not all(re.fullmatch(_NAME, term) for term in text.split("||")):
        given.refuse("only names joined by || are translated")
    return re.findall(r"[\w-]+", text)


def _switched(circuit: list[str], switch: Field) -> list[str]:
    if not switch.only("any", "all"):
        return circuit
    if switch["any"] and switch["all"]:
        switch.refuse("versions of Argo differ on which of any and all counts", "keep one")
    given = switch["any"] or switch["all"]
    names = [entry.required() for entry in given] if switch["any"] else [_only_member(given)]
    if not set(names) <= set(circuit):  # One of the circuit's groups would be needed as well.
        given.refuse(_NO_JOIN, _JOIN_BY_HAND)
    return names


def _only_member(listed: Field) -> str:
    first, *others = list(listed) or listed.refuse("it is missing", "add it")
    if others:
        listed.refuse(_NO_JOIN, _JOIN_BY_HAND)
    return first.required()


def _require_heard(dependency: Field, listed: Field) -> None:
    def event(each: Field) -> tuple[str, str]:
        return each["gatewayName"].text(), each["eventName"].text()

    first = next(each for each in listed if event(each) == event(dependency))
    if dependency["gatewayName"] and first.path != dependency.path:
        cause = "Argo gives a Gateway's event only to the first dependency that names it"
        dependency["eventName"].refuse(cause, "give this one a Sensor of its own")
