"""Shows what ADMIT rules would do to a cluster's objects, if those were being created."""

import logging
from dataclasses import replace
from http import HTTPStatus

from eventrules.cli.remote.admit_copies import CopyTrial
from eventrules.cluster.api import ApiServer
from eventrules.cluster.errors import ApiError
from eventrules.cluster.listwatch.list import DEFAULT_POLICY, Listing, Selection
from eventrules.cluster.snapshot import Snapshot
from eventrules.engine.errors import retry_reads
from eventrules.engine.lookups.reads import Lookups, plan_with_lookups
from eventrules.engine.observer import Observer
from eventrules.engine.server_dry_run import ServerDryRun
from eventrules.engine.settings import Settings
from eventrules.errors import EventrulesError
from eventrules.kube.objects import Located, Resource
from eventrules.language.rules.rule import Rule
from eventrules.log import log
from eventrules.offline.preview import Preview, preview
from eventrules.planning.matcher import Matcher
from eventrules.planning.queries import Missing
from eventrules.planning.scope import Scope, Subject


class AdmissionPreview:
    def __init__(
        self, api: ApiServer, settings: Settings, observer: Observer, server: ServerDryRun | None
    ) -> None:
        self._api = api
        self._settings = settings
        self._observer = observer
        self._copies = CopyTrial(api, server) if server else None
        self._lookups = Lookups(api, settings.clock)
        # One for all objects, so that each Namespace is read once.
        self._session = self._lookups.session("", settings.clock.monotonic())

    def close(self) -> None:
        self._lookups.close()

    async def show(self, rule: Rule) -> bool:
        """Whether it got through every object that the user may read."""
        try:
            for matcher in await self._matchers(rule):
                if matcher.has_no_namespace:
                    message = "rule is idle: -n leaves none of its namespaces"
                    log(logging.INFO, message, rule=rule.name)
                for coverage in matcher.coverages:
                    await self._show_if_allowed(matcher, coverage.namespace)
        except EventrulesError as error:
            log(logging.ERROR, "rule was not previewed", rule=rule.name, error=error)
            return False
        return True

    async def _matchers(self, rule: Rule) -> list[Matcher]:
        """One for each resource, however often the rule lists it."""
        settings, matchers = self._settings, {}
        for part in rule.per_resource():
            resource: Resource = await retry_reads()(
                self._api.discovery.resolve, part.watch.resource
            )
            matchers[str(resource)] = Matcher(part, resource, settings.started, settings.namespaces)
        return list(matchers.values())

    async def _show_if_allowed(self, matcher: Matcher, namespace: str) -> None:
        try:
            await self._show_all(matcher, namespace)
        except ApiError as error:
            if error.status != HTTPStatus.FORBIDDEN:
                raise
            # Not the error's own hint: `eventrules rbac` grants nothing for these rules.
            detail = error.message or error.reason
            log(logging.WARNING, "preview is incomplete", rule=matcher.rule.name, detail=detail)

    async def _show_all(self, matcher: Matcher, namespace: str) -> None:
        # No field selector: a field may have had another value at creation.
        selection = Selection(matcher.resource, namespace, str(matcher.rule.filter.labels or ""))
        listing = Listing(self._api.client, selection, DEFAULT_POLICY)
        while not listing.complete:
            page: list[Snapshot] = []
            await retry_reads()(_read_page, listing, page)
            for each in page:
                if matcher.admits_name(each.namespace, each.name):
                    watched = Located(matcher.resource, each.body())
                    shown = await self._preview(matcher, watched)
                    if self._copies:
                        await self._copies.judge(matcher.rule, shown)
                    for report in shown.reports:
                        # A generated name does not exist at creation, but tells objects apart.
                        self._observer.reported(replace(report, target=watched.ref), 0.0)

    async def _preview(self, matcher: Matcher, watched: Located) -> Preview:
        rule, facts, now = matcher.rule, self._session.facts, self._settings.clock.now()
        subject = Subject.as_it_is(rule, watched, now)
        return await plan_with_lookups(
            lambda: preview(matcher, Scope(rule, subject, facts, now)), self._fetch
        )

    async def _fetch(self, missing: Missing) -> None:
        answer: object = await retry_reads()(self._lookups.answer, missing.query, self._session)
        self._session.facts.add(missing.query, answer)


async def _read_page(listing: Listing, page: list[Snapshot]) -> None:
    """Adds to `page`, since a second try leaves out what the first one gave."""
    async for batch in listing.next_page():
        page += batch
