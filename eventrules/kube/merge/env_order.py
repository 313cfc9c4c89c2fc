"""The order of `env`. The kubelet expands `$(NAME)` only from the variables that come before it.

A new variable goes before the first that uses it, or last. If a variable of the patch then stands
before one that it uses, it moves down if nothing uses it; or else the other moves up, if that uses
nothing and is there only once. So no move breaks a reference, or makes another move possible.
A policy takes the same steps, and cannot follow a chain of references through the object.
"""

import re
from collections import defaultdict
from typing import Any

from eventrules.kube.json import as_map

ENV = "env"
REFERENCE = "[$][$]|[$][(][^$()]+[)]"  # `$$` is an escaped dollar sign. CEL reads this too.


def name_of(entry: Any) -> str:
    name = as_map(entry).get("name")
    return name if isinstance(name, str) else ""


def used_by(entry: Any) -> list[str]:
    """The other variables that its value names."""
    value = as_map(entry).get("value")
    found = re.findall(REFERENCE, value) if isinstance(value, str) else ()
    names = dict.fromkeys(each[2:-1] for each in found)
    return [name for name in names if name not in ("", name_of(entry))]


def users_first(wanted: list[Any]) -> list[int]:
    """The order in which to merge a patch's entries, so that each finds those that use it."""
    indexes, users = defaultdict(list), defaultdict(list)
    for at, entry in enumerate(wanted):
        indexes[name_of(entry)].append(at)
        for name in used_by(entry):
            users[name].append(name_of(entry))
    order: list[int] = []
    seen, stack = set(), list(reversed(indexes))
    while stack:
        if (name := stack[-1]) in seen:
            order += indexes.pop(stack.pop(), ())
        else:
            seen.add(name)
            stack += (each for each in reversed(users[name]) if each not in seen)
    return order


def references(wanted: list[Any]) -> list[tuple[str, str]]:
    """Each variable that a patch sets, paired with each that must come before it.

    One that the patch sets later is left out, so that the patch's own order stands.
    """
    last = {name_of(entry): at for at, entry in enumerate(wanted)}
    return [
        (name_of(entry), used)
        for at, entry in enumerate(wanted)
        if name_of(entry) and last[name_of(entry)] == at
        for used in used_by(entry)
        if last.get(used, -1) < at
    ]


def expansion_order(
    old: list[Any], merged: list[Any], wanted: list[Any], places: list[int]
) -> list[int]:
    """The indexes of `merged`, which has the new entries last, and each wanted one at its place."""
    order = list(range(len(old)))
    named: dict[str, list[int]] = defaultdict(list)
    users: dict[str, set[int]] = defaultdict(set)
    for at, entry in enumerate(old):
        named[name_of(entry)].append(at)
        for name in used_by(entry):
            users[name].add(at)
    for at in dict.fromkeys(places[index] for index in users_first(wanted)):
        if at < len(old):
            for name in used_by(old[at]):
                users[name].remove(at)
        else:
            name = name_of(merged[at])
            waiting = () if named[name] else users[name]  # A repeat goes last, so that it counts.
            order.insert(min(map(order.index, waiting), default=len(order)), at)
            named[name].append(at)
        for name in used_by(merged[at]):
            users[name].add(at)
    for name, used in references(wanted):
        if named[used]:
            here, there = order.index(named[name][-1]), order.index(named[used][-1])
            if here < there and not users[name]:
                order.insert(there, order.pop(here))
            elif here < there and len(named[used]) == 1 and not used_by(merged[order[there]]):
                order.insert(here, order.pop(there))
    return order
