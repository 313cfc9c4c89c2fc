"""Shows what a dry run would do with a delivery, which is then never stored."""

import logging
from contextlib import closing

from eventrules.cluster.api import ApiServer
from eventrules.engine.errors import Failure
from eventrules.engine.lookups.reads import Lookups, plan_with_lookups
from eventrules.engine.observer import End, Observer
from eventrules.engine.server_dry_run import ServerDryRun
from eventrules.engine.settings import Settings
from eventrules.kube.objects import Located
from eventrules.language.rules.rule import Rule
from eventrules.log import log
from eventrules.offline.preview import preview
from eventrules.planning.actions import FILTER, Outcome, Report
from eventrules.planning.deliveries import DELIVERIES
from eventrules.planning.matcher import Matcher
from eventrules.planning.scope import Scope, Subject


async def show_delivery(
    rule: Rule,
    delivery: Located,
    api: ApiServer,
    settings: Settings,
    observer: Observer,
    server: ServerDryRun | None = None,
) -> None:
    clock, event = settings.clock, rule.watch.level_event
    matcher, subject = Matcher(rule, DELIVERIES, settings.started), Subject(event, delivery)
    with closing(Lookups(api, clock)) as lookups:
        session = lookups.session(rule.name, clock.monotonic())
        scope = Scope(rule, subject, session.facts, clock.now(), settings.namespaces)
        try:
            result = await plan_with_lookups(lambda: preview(matcher, scope), session.fetch)
        except Failure as error:
            failed = Report(
                rule.name, FILTER, delivery.ref, Outcome.FAILED, str(error), event=event
            )
            observer.reported(failed, 0.0)
            return
    if server:
        await server.judge(result)
    for report in result.reports:
        observer.reported(report, 0.0)
    if result.firing:
        observer.matched(rule.name, event)
        observer.ended(rule.name, event, End.DONE)
    if not result.reports:
        reason = result.why_nothing
        log(logging.INFO, "rule would do nothing", rule=rule.name, event=event, reason=reason)
