"""Has the server judge an ADMIT rule, by the dry-run creation of patched copies of objects."""

import logging

from eventrules.cli.remote.policies import is_in_force
from eventrules.cluster.api import ApiServer
from eventrules.cluster.errors import ApiError, ClusterError
from eventrules.engine.server_dry_run import (
    Judgement,
    ServerDryRun,
    faulty_fields,
    without_doubts,
)
from eventrules.kube.json import as_list, as_map
from eventrules.kube.objects import Located, Object
from eventrules.kube.resubmission import resubmitted
from eventrules.language.rules.rule import Rule
from eventrules.log import log
from eventrules.offline.preview import Preview
from eventrules.planning.actions import ApiWrite, ServerVerdict

_BOTH_REFUSED = "a copy without the patch is refused too"


class CopyTrial:
    def __init__(self, api: ApiServer, server: ServerDryRun) -> None:
        self._api = api
        self._server = server
        self._tried: set[tuple[str, str, str]] = set()  # Rule, resource and controller.
        self._installed: dict[str, bool | None] = {}  # By rule. None: there is no telling.

    async def judge(self, rule: Rule, preview: Preview) -> None:
        """Rewrites its reports. A policy applies whole, so only its final object is tried."""
        plans = [each.planned for each in preview.taken if each.planned]
        results = [each.action.after for each in plans if each.action.effect]
        if preview.is_blocked or not (preview.firing and results and results[-1]):
            return
        created = preview.firing.subject.watched
        if results[-1] == created.object:  # A later patch has undone an earlier one.
            return
        controller = _controller_of(created)
        key = rule.name, str(created.resource), controller
        if key in self._tried:
            judgement = Judgement.unknown("only one object of its controller is tried")
        else:
            sensitive = any(each.is_sensitive for each in plans)
            judgement = await self._compare(rule, created, results[-1], sensitive)
            if controller:
                self._tried.add(key)
        if judgement.verdict is ServerVerdict.ACCEPTED:
            preview.reports = [report for each in preview.taken for report in without_doubts(each)]
        preview.reports = judgement.on(preview.reports)

    async def _compare(
        self, rule: Rule, created: Located, patched: Object, sensitive: bool
    ) -> Judgement:
        is_installed = await self._is_installed(rule)
        judgement = await self._create(rule, created, patched, sensitive)
        if judgement.error is None:
            return judgement
        plain = await self._create(rule, created, created.object, sensitive)
        if plain.verdict is ServerVerdict.UNKNOWN:
            return judgement.doubted("a copy without the patch could not be tried")
        if plain.error is None or _is_worse(judgement.error, plain.error):
            return judgement
        if is_installed is False or _lacks_quota(judgement.error):
            return judgement.doubted(_BOTH_REFUSED)
        # The policy patches that copy as well, so the rule is not cleared.
        self._server.is_incomplete |= bool(is_installed)
        policy = "the rule's installed policy" if is_installed else "a policy that you may not read"
        return judgement.doubted(f"{_BOTH_REFUSED}, perhaps because of {policy}")

    async def _create(
        self, rule: Rule, created: Located, body: Object, sensitive: bool
    ) -> Judgement:
        copy = resubmitted(created, body)
        write = ApiWrite("POST", created.resource, created.ref.namespace, "", copy)
        judgement = await self._server.send(write, rule.name, sensitive=sensitive)
        return Judgement(ServerVerdict.ACCEPTED) if judgement.says_exists else judgement

    async def _is_installed(self, rule: Rule) -> bool | None:
        if rule.name not in self._installed:
            try:
                self._installed[rule.name] = await is_in_force(self._api, rule)
            except ClusterError:
                self._installed[rule.name] = None
            if self._installed[rule.name]:
                detail = "it acts on the copies too, so they may be patched twice"
                log(logging.WARNING, "rule's policy is installed", rule=rule.name, detail=detail)
        return self._installed[rule.name]


def _controller_of(created: Located) -> str:
    """Its uid, or nothing."""
    owners = map(as_map, as_list(created.metadata.get("ownerReferences")))
    return next((str(each.get("uid")) for each in owners if each.get("controller")), "")


def _is_worse(patched: ApiError, plain: ApiError) -> bool:
    """Whether the patched copy has failed a test that the plain one has passed.

    The server stops at the first refusal. It validates, then asks admission, and the quota last.
    """
    if _lacks_quota(plain):
        return not _lacks_quota(patched)
    return bool(faulty_fields(patched) - faulty_fields(plain))


def _lacks_quota(error: ApiError) -> bool:
    return "is forbidden: exceeded quota: " in error.message
