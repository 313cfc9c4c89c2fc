from datetime import timedelta

from eventrules.engine.limits.loop_guard import FREE_FIRINGS, SECONDS_PER_FIRING, LoopGuard
from eventrules.kube.catalog import builtin_catalog
from eventrules.kube.objects import Located
from eventrules.language.rules.rule import Event
from eventrules.language.time.formats import format_timestamp
from eventrules.planning.actions import Action, ApiWrite
from eventrules.planning.firing import Firing
from eventrules.planning.progress import Progress
from eventrules.planning.queries import Facts
from eventrules.planning.scope import Scope, Subject
from tests.support.plans import NOW
from tests.support.reviews import rule


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


def located(resource, name, owner=None, created=NOW, namespace="a"):
    metadata = {"name": name, "namespace": namespace, "uid": f"{resource}/{namespace}/{name}"}
    metadata["creationTimestamp"] = format_timestamp(created)
    if owner:
        metadata["ownerReferences"] = [{"kind": owner.ref.kind, **owner.metadata}]
    return Located(builtin_catalog().resolve(resource), {"metadata": metadata})


def config_map(name):
    return located("cm", name)


def create(guard, made, cause, event=Event.ADD):
    firing = Firing(Scope(rule(), Subject(event, cause), Facts(), NOW), Progress(None))
    write = ApiWrite("POST", made.resource, made.ref.namespace, "", made.object)
    guard.note_write(firing, Action(made.ref, write), write)


def is_slowed(guard, name, objects):
    """Whether one firing on each of these objects is too much."""
    for each in objects:
        if guard.wait(name, each):
            return True
        guard.count_firing(name, each)
    return False


def last_job_of_a_chain(guard):
    cause = located("po", "seed")
    for name in "xyz":
        create(guard, job := located("job", name), cause)
        cause = located("po", f"{name}-0", job)
    return job


def test_the_guard_holds_one_rule_on_one_object_for_a_while():
    guard, looping = LoopGuard(clock := Clock()), config_map("a")
    for _ in range(FREE_FIRINGS):
        assert not guard.wait("r", looping)
        guard.count_firing("r", looping)
    assert guard.wait("r", looping)
    assert not (guard.wait("other", looping) or guard.wait("r", config_map("b")))
    clock.now += SECONDS_PER_FIRING
    assert not guard.wait("r", looping)


def test_many_objects_made_for_one_are_no_loop():
    guard, parent = LoopGuard(Clock()), config_map("parent")
    for child in map(config_map, map(str, range(2 * FREE_FIRINGS))):
        create(guard, child, parent)
        assert not guard.wait("r", child)
        guard.count_firing("r", child)


def test_an_object_that_is_brought_back_now_and_then_starts_no_chain():
    guard, parent = LoopGuard(clock := Clock()), config_map("parent")
    for _ in range(5):
        create(guard, parent, parent, Event.DELETE)
        clock.now += 3600
    for child in map(config_map, map(str, range(2 * FREE_FIRINGS))):
        create(guard, child, parent)
        assert not guard.wait("r", child)
        guard.count_firing("r", child)


def test_a_chain_slows_only_the_rules_that_made_it():
    job = last_job_of_a_chain(guard := LoopGuard(Clock()))
    pods = [located("po", f"p{number}", job) for number in range(2 * FREE_FIRINGS)]
    assert (is_slowed(guard, "other", pods), is_slowed(guard, "r", pods)) == (False, True)


def test_what_was_there_before_a_write_does_not_come_from_it():
    job = last_job_of_a_chain(guard := LoopGuard(Clock()))
    earlier = NOW - timedelta(hours=1)
    pods = [located("po", f"p{number}", job, earlier) for number in range(2 * FREE_FIRINGS)]
    assert not is_slowed(guard, "r", pods)


def test_a_chain_goes_on_through_new_namespaces():
    def accounts():
        for number in range(2 * FREE_FIRINGS):
            yield (account := located("sa", "default", namespace=f"n{number}"))
            create(guard, located("ns", f"n{number + 1}"), account)

    guard = LoopGuard(Clock())
    assert is_slowed(guard, "r", accounts())
