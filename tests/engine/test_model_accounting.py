"""Each firing that begins ends in exactly one way, whatever happens to the engine meanwhile.

Each seed draws some rules of several steps, and a history of changes and upsets. What began and
what was finished is read from the server and the endpoint, and compared with the engine's log.
To see one history again, call `play` with its seed.
"""

import asyncio
import json
import random
from collections import Counter, defaultdict
from dataclasses import replace

import msgspec
import pytest

from eventrules.engine.checkpoints.format import RuleProgress
from tests.support import virtual_time
from tests.support.accounting import end_lines
from tests.support.model import Server, World, parse
from tests.support.virtual_time import monotonic

BATCHES, SEEDS_PER_BATCH, STEPS = 4, 100, 14
NOT_KEPT = "!(object.data.keep)"
TWIN = {"get": {"resource": "configmaps", "name": "twin-{{ object.metadata.name }}"}}


def rule(name, events, when, *triggers, labels=None, **keys):
    watch = {"resource": "configmaps", "namespaces": ["$NS"], **events}
    chosen = {"prefix": "o", "when": [NOT_KEPT, *when]} | ({"labels": labels} if labels else {})
    document = {"name": name, "watch": watch, "filter": chosen, "triggers": triggers, **keys}
    return parse(json.dumps(document))[0]


def call(name, n="0"):
    body = {"rule": name, "uid": "{{ object.metadata.uid }}", "n": n}
    return {"http": {"url": "http://model", "body": body}}


def stamp(key, value="yes"):
    return {"patch": {"data": {key: value}}}


def three_steps(name, events, **keys):
    """Its first patch ends the match."""
    triggers = stamp(name), call(name), stamp(f"{name}-end")
    return rule(name, events, [f"!(object.data.{name})"], *triggers, **keys)


def after_call(name, events, **keys):
    """As `three_steps`, so it can be midway, or start over, while the object still matches."""
    triggers = call(f"{name}-first"), stamp(name), call(name), stamp(f"{name}-end")
    return rule(name, events, [f"!(object.data.{name})"], *triggers, **keys)


def after_reply(name, events, **keys):
    """As `three_steps`, after a call whose reply each of them reads."""
    seen = "{{ to_string(answer.status) }}"
    telling = call(name) | {"when": "answer.body.number"}
    triggers = stamp(name, seen), telling, stamp(f"{name}-end", seen)
    asking = call(f"{name}-ask") | {"as": "answer"}
    return rule(name, events, [f"!(object.data.{name})"], asking, *triggers, **keys)


ADD, N = {"events": "ADD"}, "{{ object.data.n }}"
UNPICK = {"patch": {"metadata": {"labels": {"pick": None}}, "data": {"picked": "yes"}}}
RULES = [
    three_steps("add", ADD),
    three_steps("sync", {"events": "SYNC"}),
    three_steps("tick", {"schedule": {"cron": "*/5 * * * *", "deadline": "5s"}}),
    three_steps("unlabelled", ADD, label=False),
    three_steps("limited", ADD, limit={"count": 1, "per": "2s"}),
    three_steps("dropping", ADD, limit={"count": 1, "per": "2s", "overflow": "drop"}),
    after_call("restarting", {"events": "SYNC"}),
    after_call("shedding", ADD, limit={"count": 1, "per": "2s", "overflow": "drop"}),
    after_reply("replied", ADD),
    after_reply("unmarked", ADD, label=False),
    rule("picked", ADD, [], UNPICK, stamp("picked-end"), labels={"pick": "yes"}),
    rule(
        "update",
        {"events": "UPDATE"},
        ["object.data.n == '1'", "!(object.data.update)"],
        *(stamp("update"), call("update"), stamp("update-end")),
    ),
    rule(
        "delete",
        {"events": "DELETE"},
        [],
        *(call("delete", "first"), call("delete")),
        limit={"count": 1, "per": "1s"},
    ),
    rule(
        "sweep",
        ADD,
        ["object.data.doomed", "!(object.data.sweep)"],
        *(stamp("sweep"), call("sweep"), {"delete": {}}),
    ),
    rule("farewell", ADD, ["object.data.doomed"], {"delete": {}}, call("farewell")),
    rule(
        "claim",
        ADD,
        ["twin", "!(twin.data.claim)"],
        *(stamp("claim") | {"target": "twin"}, call("claim"), stamp("claim-end")),
        context={"twin": TWIN},
    ),
]
UPSETS = [
    [],
    ["sigterm"],
    ["crash"],
    ["pause"],
    ["edit"],
    ["burst", "sigterm"],
    ["regain", "cut", "edit"],
    ["remove", "dry run", "sigterm"],
    ["sigterm", "compact"],
    ["sigterm", "crash", "pause", "edit", "burst", "regain", "cut"],
]
# What may end a firing other than as done. Anything may, once someone has opted out or deleted it.
EXCUSES = {
    "the rule was removed": ["remove"],
    "the rule became a dry run": ["dry run"],
    "the rule was paused": ["pause"],
    "the rule stopped watching": ["dry run"],
    "a mark alone": ["crash", "remove", "dry run"],
    "no longer has oldObject": ["crash", "remove", "dry run"],
    "history does not show": ["compact", "reply lost"],
    "its event was not replayed": ["compact"],
    "deleted objects already wait": ["burst"],
}


def count_firings(saved):
    return Counter({name: len(each.firings) for name, each in saved.items()})


class Counting(World):
    """Checks each engine's counts as it ends, and saves its state as the Lease would."""

    def __init__(self, *arguments, **settings):
        super().__init__(*arguments, **settings)
        self.open = Counter()
        self.untouched = Counter()  # Inherited, by a rule that is paused or has yet to start.

    def matched(self, rule, event):
        del self.untouched[rule]  # It takes them all up at once.
        self.open[rule] += 1

    def ended(self, rule, event, end):
        self.open[rule] -= 1

    def assert_counts_add_up(self):
        assert +self.open == +Counter({s.rule: s.open_firings for s in self.engine.status()})
        assert not -self.open

    async def keep_saving(self):
        while True:
            await asyncio.sleep(2)
            self.saved = self.engine.handover()

    def _start(self, saved=None):
        self.open.clear()
        self.saved = saved and msgspec.json.decode(
            msgspec.json.encode(saved), type=dict[str, RuleProgress]
        )
        self.untouched = count_firings(self.saved or {})
        super()._start(self.saved)


class History:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.rules = self.random.sample(RULES, self.random.choice([1, 1, 2, 3]))
        self.names = [each.name for each in self.rules]
        self.fault_rate = self.random.choice([0, 0.3, 0.6])
        self.upsets = self.random.choice(UPSETS)
        self.happened = Counter()
        self.server = Server(lambda: self.random.choice([0.001, 0.01, 0.2]), self._fault)
        self.server.watch_lag = self.random.choice([0, 0, 0, 1])
        most = 3 if "burst" in self.upsets else 5000
        concurrency = self.random.choice([2, 32])
        self.world = Counting(self.server, self.rules, concurrency, max_waiting_deletions=most)
        self.opted_out = set()  # The uids of objects that someone else has kept or deleted.
        self._made = 0

    async def play(self):
        for _ in range(3):
            self._create()
        await asyncio.sleep(-(monotonic() + 2) % 300)  # So that a schedule ticks amid the changes.
        async with self.world as world:
            saving = asyncio.create_task(world.keep_saving())
            await asyncio.sleep(self.random.choice([0.5, 2.1]))
            for _ in range(STEPS):
                if self.upsets and self.random.random() < 0.35:
                    await self._upset(self.random.choice(self.upsets))
                else:
                    self._change()
                await asyncio.sleep(self.random.choice([0, 0.002, 0.05, 0.5, 1]))
            world.set_paused([])
            world.edit(self.rules)
            self.fault_rate = 0
            await asyncio.sleep(120)
            saving.cancel()
            world.assert_counts_add_up()
            assert not +world.open
            assert {(s.queued, s.failing) for s in world.engine.status()} == {(0, 0)}
            assert not any(each.firings for each in world.engine.handover().values())

    def _fault(self, method):
        if self.random.random() >= self.fault_rate:
            return None
        fault = "refused" if method == "HTTP" else self.random.choice(["refused", "lost", "late"])
        self.happened["reply lost"] += fault != "refused"
        return fault

    async def _upset(self, upset):
        self.happened[upset] += 1
        world = self.world
        if upset == "sigterm":
            await world.hand_over(self.random.choice([0, 1, 8]), self._assert_all_are_handed_over)
        elif upset == "crash":
            await world.take_over(world.saved)
        elif upset == "regain":
            await world.regain(self.random.choice([0, 1]), self._change)
        elif upset == "pause":
            world.set_paused([] if world.paused else self.names)
        elif upset == "edit":
            retries = ((r, replace(r.retry, delay=r.retry.delay * 1.01)) for r in world.rules)
            world.edit([replace(each, retry=retry) for each, retry in retries])
        elif upset == "remove":
            world.edit(self.rules[1:] if world.rules == self.rules else self.rules)
        elif upset == "dry run":
            world.edit([replace(each, dry_run=not each.dry_run) for each in world.rules])
        elif upset == "burst":
            for name in [self._create() for _ in range(12)][:8]:
                self._delete(name)
        elif upset == "cut":
            self.server.cut_watches()
        else:
            self.server.compact()

    def _assert_all_are_handed_over(self):
        self.world.assert_counts_add_up()
        saved = count_firings(self.world.engine.handover())
        assert +saved == self.world.open + self.world.untouched
        self._change()

    def _create(self):
        self._made += 1
        doomed = {"doomed": "yes"} if self.random.random() < 0.6 else {}
        self.server.create(f"twin-o{self._made}", n="0")
        self.server.create(name := f"o{self._made}", {"pick": "yes"}, n="0", **doomed)
        return name

    def _delete(self, name):
        self.opted_out.add(self.server.objects[name]["metadata"]["uid"])
        self.server.delete(name)

    def _change(self):
        names = [name for name in self.server.objects if name.startswith("o")]
        choice = self.random.random()
        if choice < 0.2 or not names:
            self._create()
            return
        name = self.random.choice(names)
        if choice < 0.35:
            self._delete(name)
        elif choice < 0.45:
            self.opted_out.add(self.server.objects[name]["metadata"]["uid"])
            self.server.change(name, {"data": {"keep": "yes"}})
        elif choice < 0.7:
            self.server.change(name, {"data": {"n": "1"}})
        else:
            self.server.change(name, {"metadata": {"annotations": {"seen": str(choice)}}})


def firings_of(history, name):
    """By uid, for each firing whose first step took effect: whether its last did."""
    server = history.server
    calls = {(b["uid"], b["n"]) for b in history.world.bodies() if b["rule"] == name}
    removed = {w.met["metadata"]["uid"] for w in server.writes if w.rule == name and not w.left}
    bodies = [*server.deleted, *server.objects.values()]
    claimed = {body["metadata"]["name"] for body in bodies if "claim" in body["data"]}
    found = {}
    for body in (each for each in bodies if each["metadata"]["name"].startswith("o")):
        uid, data = body["metadata"]["uid"], body["data"]
        is_told = (uid, "0") in calls
        first, last = {
            "delete": ((uid, "first") in calls, is_told),
            "sweep": (name in data, is_told and uid in removed),
            "farewell": (uid in removed, is_told),
            "picked": (name in data, "picked-end" in data),
            "claim": (
                f"twin-{body['metadata']['name']}" in claimed,
                is_told and "claim-end" in data,
            ),
        }.get(name, (name in data, is_told and f"{name}-end" in data))
        if first:
            found[uid] = last
    return found


def assert_each_firing_ended(history, name, lines):
    happened = history.happened
    by_uid = defaultdict(list)
    for line in lines:
        by_uid[line["uid"]].append(line)
    removed_by_rules = {w.met["metadata"]["uid"] for w in history.server.writes if not w.left}
    existing = {body["metadata"]["uid"] for body in history.server.objects.values()}
    for uid, is_complete in firings_of(history, name).items():
        ends = [line for line in by_uid[uid] if line["end"] != "dropped"]
        done = [line for line in ends if line["end"] == "done"]
        if is_complete:
            assert ends or happened["crash"], uid
        else:
            is_gone = uid in history.opted_out or uid in removed_by_rules
            # One that began just before a crash leaves only its mark, which goes with the object.
            leaves_no_trace = happened["crash"] and uid not in existing
            was_spared = done and is_gone and name == "sweep"
            assert len(ends) > len(done) or was_spared or leaves_no_trace, uid
        starts_anew = happened["crash"] or happened["remove"] or happened["dry run"]
        assert starts_anew or len(done) <= 1, uid
        for line in (each for each in ends if each["end"] != "done"):
            upsets = (
                each for why, some in EXCUSES.items() if why in line["reason"] for each in some
            )
            is_excused = any(happened[each] for each in upsets)
            # The next leader may not know that the last write has landed.
            was_rewound = is_complete and (happened["crash"] or happened["reply lost"])
            # A rule that comes back at once meets the firing that it was still finishing.
            is_excused |= bool(is_complete and done and happened["remove"])
            assert is_excused or was_rewound or uid in history.opted_out | removed_by_rules, line


def assert_every_match_fired(history, name, lines):
    """What matches at the end has fired, or the log says that it will not."""
    said = {line["uid"] for line in lines}
    if history.happened["crash"]:  # It can come between a drop's label and the firing's last line.
        said |= {r.uid for r in history.world.reports if (r.rule, r.outcome) == (name, "dropped")}
    begun = firings_of(history, name)
    if name == "delete":
        is_unseen = any(
            history.happened[each] for each in ("remove", "dry run", "compact", "crash")
        )
        bodies = [] if is_unseen else history.server.deleted
    else:
        bodies = [] if name == "update" else history.server.objects.values()
    for body in (each for each in bodies if each["metadata"]["name"].startswith("o")):
        uid, data = body["metadata"]["uid"], body["data"]
        is_wanted = "doomed" in data or name not in ("sweep", "farewell")
        if name == "tick":
            is_old = int(body["metadata"]["name"][1:]) <= 3
            is_wanted = is_old and not any(
                history.happened[u] for u in ("remove", "dry run", "crash")
            )
        assert uid in begun or uid in said or "keep" in data or not is_wanted, uid


def play(seed):
    random.seed(seed)  # For the jitter of retries.
    history = History(seed)
    try:
        with end_lines() as lines:
            virtual_time.run(history.play())
        server, world = history.server, history.world
        assert not any("internal error" in message for message in world.failures())
        assert not any("keep" in w.met["data"] for w in server.writes if w.left is None)
        assert not any("begun." in str(body["metadata"]) for body in server.objects.values())
        for name in history.names:
            own = [line for line in lines if line["rule"] == name]
            assert_each_firing_ended(history, name, own)
            assert_every_match_fired(history, name, own)
    except AssertionError as error:
        error.add_note(f"seed {seed}: {history.names}, {history.happened}")
        raise
    return history.happened + Counter(f"{line['event']} {line['end']}" for line in lines)


@pytest.mark.parametrize("batch", range(BATCHES))
def test_each_firing_ends_in_exactly_one_way(batch):
    seeds = range(batch * SEEDS_PER_BATCH, (batch + 1) * SEEDS_PER_BATCH)
    happened = set(sum(map(play, seeds), Counter()))
    assert happened >= {upset for upsets in UPSETS for upset in upsets}
    assert happened >= {
        f"{event} done" for event in ("ADD", "SYNC", "SCHEDULE", "UPDATE", "DELETE")
    }
    assert happened >= {"ADD cancelled", "ADD dropped", "DELETE lost"}
