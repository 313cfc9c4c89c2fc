"""Saves a firing that has not ended. Like a checkpoint, that holds versions and no bodies."""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from heapq import nlargest

from eventrules.engine.accounts import Account
from eventrules.engine.checkpoints.format import SavedFiring, SavedWrite
from eventrules.engine.known_objects import KnownObjects
from eventrules.kube.objects import Located, Ref, is_older, version_of
from eventrules.language.rules.rule import Event
from eventrules.language.text import digest
from eventrules.planning.events.state import ObjectState
from eventrules.planning.matcher import Matcher
from eventrules.planning.progress import Progress
from eventrules.planning.put_back import StepWrite

# The next leader reads each from the server's history. Of a longer run, it gets the latest.
_MOST_WRITES = 50
# The next leader begins any further ones anew, if their objects still match.
_MOST_OTHERS = 300


def rests_on_state(account: Account, state: ObjectState) -> bool:
    """Whether the next leader could not find the firing by looking at the cluster."""
    if account.inherited:
        return account.inherited.needed
    is_gone = state.is_gone and not account.event.is_change
    return is_gone or account.progress.awaited_save


def save_firings(
    accounts: Iterable[Account], known: KnownObjects, cluster_version: Callable[[str], str]
) -> list[SavedFiring]:
    """All that rest on the saved state, and as many others as could fit, the furthest first."""
    held = [(each, state) for each in accounts if (state := known.get(each.watched.uid))]
    needed = [pair for pair in held if rests_on_state(*pair)]
    others = (pair for pair in held if not rests_on_state(*pair))
    chosen = needed + nlargest(_MOST_OTHERS, others, key=lambda pair: pair[0].progress.has_begun)
    return [_save(account, state, cluster_version(state.namespace)) for account, state in chosen]


def inherited_account(saved: SavedFiring, matcher: Matcher, now: datetime) -> Account:
    namespace, _, name = saved.path.rpartition("/")
    metadata = {"name": name, "namespace": namespace, "uid": saved.uid}
    watched = Located(matcher.resource, {"metadata": metadata})
    progress = Progress.restored(matcher.rule, saved.label, saved.done) or Progress(saved.label)
    return Account(watched, saved.event, matcher.rule, progress, now, inherited=saved)


def _save(account: Account, state: ObjectState, cluster_version: str) -> SavedFiring:
    if account.inherited:
        return account.inherited
    progress, watched = account.progress, account.watched
    doubts = progress.in_doubt.values()
    doubt = next((p for p in doubts if p.awaits_save and p.target.uid == watched.uid), None)
    removal = next((each for each in progress.landed if each.removes(watched)), None)
    if doubt:
        at = _newest(account.since, doubt.target.version)
    elif removal and removal.before:
        at = _newest(account.since, version_of(removal.before))
    else:
        at = _newest(cluster_version if state.is_present else account.since, state.version)
    marks = () if progress.rests_on_mark else (progress.mark, *(each.mark for each in doubts))
    return SavedFiring(
        resource=str(watched.resource),
        path=_path_of(watched.ref),
        uid=watched.uid,
        event=account.event,
        at=at,
        done=progress.triggers_done(account.rule),
        label=progress.label,
        version=account.version if account.event is Event.UPDATE else "",
        marks=tuple(mark_digest(each) for each in marks if each),
        writes=tuple(_writes(account))[-_MOST_WRITES:] if progress.awaited_save else (),
        doubt=int(account.started.timestamp()) if doubt else 0,
        needed=rests_on_state(account, state),
    )


def mark_digest(text: str) -> str:
    return digest(text)[:24]


def _writes(account: Account) -> Iterator[SavedWrite]:
    landed = account.progress.landed
    for write in account.progress.writes:
        place = str(write.resource), _path_of(write.ref)
        if write.before is None:
            yield SavedWrite("created", *place)
        elif write.after is None:
            if _is_certain(write, landed, account.watched):
                yield SavedWrite(
                    "removed", *place, _newest(account.since, version_of(write.before))
                )
        elif is_older(version_of(write.before), version_of(write.after)):  # Or it had no reply.
            yield SavedWrite("changed", *place, version_of(write.after))


def _is_certain(write: StepWrite, landed: list[StepWrite], watched: Located) -> bool:
    """A removal of the watched object that is in doubt is saved as the firing's `doubt`."""
    return not write.is_of(watched) or any(each is write for each in landed)


def _path_of(ref: Ref) -> str:
    return f"{ref.namespace}/{ref.name}" if ref.namespace else ref.name


def _newest(version: str, other: str) -> str:
    return other if not version or is_older(version, other) else version
