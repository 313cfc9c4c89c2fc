"""Has the API server judge the writes of a preview.

Nothing is stored: the engine only previews, and the client marks every request as a dry run. An
aggregated API may ignore that mark, so it gets no write. A refusal counts against the rule only if
a real run would meet it too.
"""

import logging
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from http import HTTPStatus
from typing import NamedTuple

import anyio

from eventrules.cluster.api import ApiServer
from eventrules.cluster.errors import ApiError, ClusterError
from eventrules.engine.errors import failure_of, has_cause, retry_reads
from eventrules.kube.field_types import is_custom
from eventrules.kube.objects import Located
from eventrules.log import log
from eventrules.offline.preview import Preview, PreviewedStep
from eventrules.planning.actions import ApiWrite, Outcome, Report, ServerVerdict
from eventrules.planning.dependence import UnstoredWrite, for_any_version, with_earlier_patches
from eventrules.planning.progress import Planned

# No rule's `limit` slows a preview down, and each write runs the cluster's webhooks.
WRITES_PER_SECOND = 50
_DENIED = re.compile(
    r'User ".*" (cannot \w+ resource "[^"]+" in API group "[^"]*")'
    r'|user (not permitted to \w+ requests with signerName "[^"]*")'
    r"|\) (is attempting to grant RBAC permissions not currently held)"
)
_HAS_SIDE_EFFECTS = re.compile(r'admission webhook "[^"]*" does not support dry run')
# Two patches as one may break a rule about changes, which each alone would keep. A message that
# was cut short may have said so.
_ABOUT_A_CHANGE = re.compile(r"immutable|change|update|Forbidden|\.\.\.\Z")


class Judgement(NamedTuple):
    verdict: ServerVerdict
    message: str = ""  # Fit to be shown.
    error: ApiError | None = None  # Behind a refusal. Not for showing.

    @classmethod
    def unknown(cls, reason: str) -> "Judgement":
        return cls(ServerVerdict.UNKNOWN, f"not judged: {reason}")

    @property
    def says_exists(self) -> bool:
        """The server looks at the name last, so admission and validation have passed."""
        return self.error is not None and self.error.reason == "AlreadyExists"

    def doubted(self, reason: str) -> "Judgement":
        return Judgement.unknown(f"{reason} ({self.message})")

    def on(self, reports: Sequence[Report]) -> list[Report]:
        """For the reports of one write. As in a real run, it fails once for all its items."""
        changing = [each for each in reports if each.outcome is Outcome.DRY_RUN]
        if self.verdict is ServerVerdict.REFUSED:
            failed = _without_change(changing[0], Outcome.FAILED, self.message)
            return [replace(failed, server=self.verdict)]
        return [self._on(each) if each.outcome is Outcome.DRY_RUN else each for each in reports]

    def _on(self, report: Report) -> Report:
        message = "; ".join(filter(None, (report.message, self.message)))
        return replace(report, message=message, server=self.verdict)


class ServerDryRun:
    """One for all the rules of a run."""

    def __init__(self, api: ApiServer) -> None:
        if not api.client.dry_run:
            raise ValueError("this client's writes would be stored")
        self.is_incomplete = False  # Something that the user can mend kept the server from judging.
        self._api = api
        self._denied: set[str] = set()
        self._next_write = 0.0

    async def judge(self, preview: Preview) -> None:
        """Rewrites its reports. A refusal holds up the later triggers, as in a real run."""
        if not preview.taken:
            return
        preview.reports = []
        earlier: list[UnstoredWrite] = []
        failed_trigger: int | None = None
        for taken in preview.taken:
            trigger = taken.step.index if taken.step else None
            if failed_trigger not in (None, trigger):
                break
            reports = await self._judge_step(taken, earlier)
            preview.reports += reports
            if reports[0].outcome is Outcome.FAILED:
                failed_trigger = trigger
            elif any(each.server for each in reports):
                earlier.append(_unstored(taken))

    async def send(self, write: ApiWrite, rule: str, *, sensitive: bool) -> Judgement:
        try:
            if not await self._honours_dry_run(write):
                reason = f"{write.resource} may be in an aggregated API, which can ignore dryRun"
                return Judgement.unknown(reason)
            error: ApiError | None = await retry_reads()(self._request, write, rule, sensitive)
        except ApiError as last:
            error = last
        except ClusterError as unanswered:
            self.is_incomplete = True
            return Judgement.unknown(str(unanswered))
        if error is None:
            return Judgement(ServerVerdict.ACCEPTED)
        if error.status == HTTPStatus.FORBIDDEN and (denied := _DENIED.search(error.message)):
            self._note_denied(denied[1] or denied[2] or denied[3], rule)
            return Judgement.unknown("you lack the permission")
        if webhook := _HAS_SIDE_EFFECTS.match(error.message):
            return Judgement.unknown(webhook[0])
        message = str(failure_of(error, sensitive=sensitive))
        if error.status == HTTPStatus.UNAUTHORIZED or _is_overload(error):
            self.is_incomplete = True
            return Judgement.unknown(message)
        return Judgement(ServerVerdict.REFUSED, message, error)

    async def _judge_step(
        self, taken: PreviewedStep, earlier: Sequence[UnstoredWrite]
    ) -> list[Report]:
        step, planned, reports = taken
        if planned is None:  # It has failed already, or it needs the reply to a call.
            if reports[0].outcome is Outcome.FAILED or (step and step.kind.outbound):
                return reports
            return Judgement.unknown("no call is made").on(reports)
        if not isinstance(write := planned.action.effect, ApiWrite):
            return reports
        judgement = await self._judge_write(planned, write, reports[0].rule, earlier)
        if judgement.says_exists:
            return [_without_change(reports[0], Outcome.UNCHANGED, "it exists")]
        if judgement.verdict is ServerVerdict.ACCEPTED:
            reports = without_doubts(taken)
        return judgement.on(reports)

    async def _judge_write(
        self, planned: Planned, write: ApiWrite, rule: str, earlier: Sequence[UnstoredWrite]
    ) -> Judgement:
        same = [each for each in earlier if each.is_of(write.ref)]
        sensitive = planned.is_sensitive or any(e.planned and e.planned.is_sensitive for e in same)
        joined = with_earlier_patches(planned.action, same) if same else None
        judgement = await self._send_tied(joined or write, rule, sensitive)
        if (error := judgement.error) is None:
            return judgement
        is_about_fields = error.status == HTTPStatus.BAD_REQUEST or bool(faulty_fields(error))
        is_invalid_anyway = (
            joined
            and is_about_fields
            and not (is_custom(write.resource) or _ABOUT_A_CHANGE.search(error.message))
        )
        causes = [] if is_invalid_anyway else same
        if not judgement.says_exists:
            causes += [
                each
                for each in earlier
                if each.may_explain(write.ref, error.message, is_about_fields=is_about_fields)
            ]
        elif not any(each.removes for each in same):
            return judgement
        return judgement.doubted(f"the {causes[0].shown} was not stored") if causes else judgement

    async def _send_tied(self, write: ApiWrite, rule: str, sensitive: bool) -> Judgement:
        """A real run plans again if the object has changed since it was read."""
        judgement = await self.send(write, rule, sensitive=sensitive)
        if not (judgement.error and write.tied_to):
            return judgement
        if judgement.error.says_missing(write.namespace, write.name):
            return Judgement.unknown("the object is gone")
        if not await self._is_stale(write.tied_to, judgement.error):
            return judgement
        judgement = await self.send(for_any_version(write), rule, sensitive=sensitive)
        return judgement.doubted("the object has changed") if judgement.error else judgement

    async def _is_stale(self, seen: Located, error: ApiError) -> bool:
        # A wrong uid, and a JSON patch that no longer fits, are a 422 rather than a 409.
        if error.status == HTTPStatus.UNPROCESSABLE_ENTITY:
            with suppress(ClusterError):
                live = await self._api.get_object(seen.resource, seen.ref.namespace, seen.ref.name)
                return live is None or Located(seen.resource, live).version != seen.version
        return error.status == HTTPStatus.CONFLICT and not has_cause(error, "FieldManagerConflict")

    async def _honours_dry_run(self, write: ApiWrite) -> bool:
        if not is_custom(write.resource):
            return True
        return bool(await retry_reads()(self._api.schemas.is_from_crd, write.resource))

    async def _request(self, write: ApiWrite, rule: str, sensitive: bool) -> ApiError | None:
        """Returns a refusal, and raises what another try may mend."""
        now = anyio.current_time()
        start = max(self._next_write, now)
        self._next_write = start + 1 / WRITES_PER_SECOND
        await anyio.sleep(start - now)
        try:
            await self._api.client.request(
                write.method,
                write.path,
                params=write.params,
                body=write.payload,
                content_type=write.content_type,
                sender=rule,
                sensitive=sensitive,
            )
        except ApiError as error:
            if _is_overload(error) or error.status >= HTTPStatus.INTERNAL_SERVER_ERROR:
                raise
            return error
        return None

    def _note_denied(self, what: str, rule: str) -> None:
        self.is_incomplete = True
        if what not in self._denied:
            self._denied.add(what)
            fix = "--server-dry-run needs the permission for each write, though it stores none"
            log(logging.ERROR, "permission is missing", rule=rule, detail=f"user {what}", fix=fix)


def faulty_fields(error: ApiError) -> set[str]:
    """Those that validation has refused. Admission names none."""
    return {cause.field for cause in error.causes if cause.field}


def without_doubts(taken: PreviewedStep) -> list[Report]:
    """Its reports without `the server may refuse this`, once the server has said that it won't."""
    assert taken.planned
    _, last = taken.planned.parts[-1] if taken.planned.parts else (None, taken.planned)
    return [*taken.reports[:-1], replace(taken.reports[-1], message=last.shown.note)]


def _is_overload(error: ApiError) -> bool:
    is_busy = error.status == HTTPStatus.TOO_MANY_REQUESTS
    is_cut_off = error.status in (502, 503, 504)
    return is_cut_off or (is_busy and not has_cause(error, "DisruptionBudget"))


def _unstored(taken: PreviewedStep) -> UnstoredWrite:
    step, planned, (report, *_) = taken
    write = planned.action.effect if planned else None
    ref = write.ref if isinstance(write, ApiWrite) else report.target
    removes = step is not None and step.kind.removes
    return UnstoredWrite(ref, f"{report.trigger} of {report.target}", removes, planned)


def _without_change(report: Report, outcome: Outcome, message: str) -> Report:
    return replace(report, outcome=outcome, message=message, before=None, after=None, changes=None)
