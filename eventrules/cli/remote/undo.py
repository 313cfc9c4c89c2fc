"""Puts back in a cluster what a rule's patches changed, or works out what that would do."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from http import HTTPStatus
from typing import NamedTuple

from eventrules.cli.action_log import LoggedAction
from eventrules.cluster.api import ApiServer
from eventrules.cluster.errors import ApiError
from eventrules.cluster.snapshot import Snapshot
from eventrules.engine.errors import CONFLICTS_IN_A_ROW, Conflict, failure_of, retry_reads
from eventrules.engine.writes.api import as_stored
from eventrules.kube.approval import APPROVAL, decisions_in
from eventrules.kube.catalog import UnknownResource
from eventrules.kube.changes import ChangePath
from eventrules.kube.json import as_list, as_map
from eventrules.kube.objects import Located, Object, Ref
from eventrules.kube.scale import SCALE
from eventrules.kube.validation.fields import MAYBE_NEWER
from eventrules.kube.validation.writes import value_faults, write_faults
from eventrules.planning.actions import PATCHES, ApiWrite
from eventrules.planning.ownership import release_of
from eventrules.planning.undo import FieldKey, Reversal, rescaling_write, restoring_write

_AT_A_TIME = 16
# Validation and admission answer so. Without some field, the rest of the write may pass.
_REFUSALS = (HTTPStatus.BAD_REQUEST, HTTPStatus.FORBIDDEN, HTTPStatus.UNPROCESSABLE_ENTITY)


class _Refused(Exception):
    """A write would do harm, or the server refuses it, or would. The text says why."""


class NotUndone(NamedTuple):
    path: ChangePath  # Empty for the whole object.
    reason: str


@dataclass(slots=True)
class Undone:
    """What became of one object. `before` and `after` are set if it changes."""

    target: Ref
    before: Object | None = None
    after: Object | None = None
    left: list[NotUndone] = field(default_factory=list)


async def undo_all(
    api: ApiServer, actions: Sequence[LoggedAction], *, apply: bool
) -> AsyncIterator[Undone]:
    """`actions` were done, and the oldest is first. Raises ClusterError if the cluster fails."""
    patches: dict[tuple[Ref, str, str], list[LoggedAction]] = defaultdict(list)
    for action in reversed(actions):
        if action.trigger not in PATCHES:
            reason = f"its `{action.trigger}` stands, since only patches can be undone"
            yield Undone(action.target, left=[NotUndone((), reason)])
        elif not (action.uid and action.encoded_changes):
            reason = "the log has no changes for its patch; eventrules records them since 0.3.0"
            yield Undone(action.target, left=[NotUndone((), reason)])
        else:
            patches[action.target, action.uid, action.subresource].append(action)
    objects = list(patches.values())
    for start in range(0, len(objects), _AT_A_TIME):
        batch = (
            _ObjectUndo(api, each, apply).run() for each in objects[start : start + _AT_A_TIME]
        )
        results = await asyncio.gather(*batch, return_exceptions=True)
        for result in sorted(results, key=lambda each: isinstance(each, BaseException)):
            if isinstance(result, BaseException):
                raise result  # After what the others have written was shown.
            yield result


def _in_order_of_writing(newest_first: list[LoggedAction]) -> list[LoggedAction]:
    """By version where the server has numbers, since two leaders' clocks may disagree."""
    patches = newest_first[::-1]
    if all(each.version.isdecimal() for each in patches):
        return sorted(patches, key=lambda each: (len(each.version), each.version))
    return patches


def _owners(body: Object) -> list[Object]:
    return [as_map(each) for each in as_list(body["metadata"].get("ownerReferences"))]


class _ObjectUndo:
    """The undo of one object, or of one of its subresources."""

    def __init__(self, api: ApiServer, newest_first: list[LoggedAction], apply: bool) -> None:
        patches = _in_order_of_writing(newest_first)
        self._api = api
        self._apply = apply
        self._patch = patches[0]
        self._reversal = Reversal([change for each in patches for change in each.changes or ()])
        self._is_secret = self._patch.target[:2] == ("v1", "Secret")
        self._result = Undone(self._patch.target)

    async def run(self) -> Undone:
        live = await self._with_newest(self._restore, "")
        if live and self._apply and release_of(live, ()):  # Also after an undo that was cut short.
            await self._with_newest(self._release, "its fields were not given up: ")
        return self._result

    async def _with_newest(
        self, step: Callable[[Located], Awaitable[Located]], on_failure: str
    ) -> Located | None:
        """The object after the step, or None if that has failed."""

        async def read_and_step() -> Located | str:
            live = await self._read()
            return live if isinstance(live, str) else await step(live)

        outcome: Located | str = "it changes again before each write can land"
        try:
            for _ in range(CONFLICTS_IN_A_ROW):
                with suppress(Conflict):
                    outcome = await retry_reads()(read_and_step)
                    break
        except (UnknownResource, _Refused) as error:
            outcome = str(error)
        except ApiError as error:
            if error.status == HTTPStatus.UNAUTHORIZED:
                raise
            outcome = self._describe(error)
        if isinstance(outcome, Located):
            return outcome
        self._result.left.append(NotUndone((), on_failure + outcome))
        return None

    async def _read(self) -> Located | str:
        target = self._patch.target
        resource = await self._api.discovery.by_kind(target.api_version, target.kind)
        body = await self._api.get_object(resource, target.namespace, target.name)
        if body is None:
            return "it no longer exists"
        live = Located(resource, body)
        if (live.uid, live.ref) != (self._patch.uid, target):
            return "another object has taken its name"
        return live

    async def _restore(self, live: Located) -> Located:
        reversal, before = self._reversal, live.object
        planned, fields, obstacles = reversal.restore(before)
        refused: dict[FieldKey, str] = {}
        try:
            after = await self._write(live, fields)
        except _Refused as error:
            refused = await self._refused_among(fields, live, str(error))
            after = await self._write(live, [key for key in fields if key not in refused])
        for key in fields:  # A default or a webhook may have put the rule's value back.
            if reversal.differs(key, before, planned) and not reversal.differs(
                key, before, after.object
            ):
                refused.setdefault(key, "the server has kept the rule's value")
        restored = reversal.restore(before, [key for key in fields if key not in refused])
        if restored.fields:
            self._result.before, self._result.after = before, restored.body
        reasons, paths = obstacles | refused, reversal.paths.items()
        self._result.left = [NotUndone(path, reasons[key]) for key, path in paths if key in reasons]
        return after

    async def _refused_among(
        self, fields: list[FieldKey], live: Located, reason: str
    ) -> dict[FieldKey, str]:
        """Those to leave out, so that one write puts back all the others."""
        refused, accepted = dict.fromkeys(fields, reason), list[FieldKey]()
        known = -1
        # One may need another, as the removal of a volume needs that of its mount.
        while len(fields) > 1 and known < len(accepted):
            known = len(accepted)
            for key in list(refused):
                try:
                    await self._write(live, [*accepted, key], is_trial=True)
                except _Refused as error:
                    refused[key] = str(error)
                else:
                    accepted.append(key)
                    del refused[key]
        return refused

    async def _write(
        self, live: Located, fields: list[FieldKey], *, is_trial: bool = False
    ) -> Located:
        """Returns the object with these fields put back. Raises _Refused."""
        body, changed, _ = self._reversal.restore(live.object, fields)
        if not changed:
            return live
        for owner in _owners(body):
            if owner not in _owners(live.object):
                await self._check_owner(owner)
        write = self._request(live, body)
        if not self._apply:
            self._foresee_refusal(live, body)
            return Located(live.resource, body)
        if is_trial:
            write = replace(write, params={**write.params, "dryRun": "All"})
        try:
            return await self._send(write)
        except ApiError as error:
            if error.status in _REFUSALS:
                raise _Refused(self._describe(error)) from None
            raise

    def _request(self, live: Located, body: Object) -> ApiWrite:
        """Raises _Refused."""
        subresource = self._patch.subresource
        if subresource == APPROVAL and decisions_in(body) != decisions_in(live.object):
            raise _Refused("an approval or a denial is final")
        if subresource != SCALE:
            return restoring_write(live, body, subresource)
        if write := rescaling_write(live, body):
            return write
        raise _Refused("it had no count before, and the scale subresource cannot remove one")

    async def _check_owner(self, owner: Object) -> None:
        """The garbage collector deletes an object whose owners are gone. Raises _Refused."""
        api_version, kind, name = (str(owner.get(key)) for key in ("apiVersion", "kind", "name"))
        try:
            resource = await self._api.discovery.by_kind(api_version, kind)
            body = await self._api.get_object(
                resource, self._patch.target.namespace, name, metadata_only=True
            )
        except UnknownResource:
            body = None
        except ApiError as error:
            if error.status in _REFUSALS:
                raise _Refused(f"cannot tell if the owner exists: {failure_of(error)}") from None
            raise
        metadata = as_map(as_map(body).get("metadata"))
        if not body or metadata.get("uid") != owner.get("uid") or "deletionTimestamp" in metadata:
            raise _Refused(f"the owner {kind} {name} is gone, so this object would be deleted")

    def _foresee_refusal(self, live: Located, body: Object) -> None:
        """A preview may have only read access, so it goes by what we know of the server."""
        judge = value_faults if self._patch.subresource else write_faults
        for fault in judge(live.resource, live.object, body):
            if fault.fix != MAYBE_NEWER:
                cause = fault.cause.replace("the server would refuse ", "")
                raise _Refused(
                    f"the server would refuse this{'' if self._is_secret else ': ' + cause}"
                )

    async def _release(self, live: Located) -> Located:
        write = release_of(live, ())
        return await self._send(write) if write else live

    async def _send(self, write: ApiWrite) -> Located:
        try:
            reply = await self._api.client.request(
                write.method,
                write.path,
                params=write.params,
                body=write.payload,
                content_type=write.content_type,
            )
        except ApiError as error:
            if error.status == HTTPStatus.CONFLICT or error.says_missing(
                write.namespace, write.name
            ):
                raise Conflict from None
            raise
        return Located(
            write.resource, Snapshot(as_stored(write, reply).body, write.resource).body()
        )

    def _describe(self, error: ApiError) -> str:
        return str(failure_of(error, sensitive=self._is_secret))
