"""Runs rules on a cluster, until they are through or a signal comes."""

import gc
import logging
import sys
from collections import defaultdict
from collections.abc import Awaitable, Callable, Hashable, Sequence
from contextlib import AbstractAsyncContextManager, closing, nullcontext
from dataclasses import replace
from datetime import UTC, datetime
from typing import TypeVar

import anyio

from eventrules.cli.output.reports import Printer
from eventrules.cli.remote.admit_preview import AdmissionPreview
from eventrules.cli.signals import on_signals
from eventrules.cluster.api import ApiServer
from eventrules.cluster.auth.credentials import Credentials
from eventrules.cluster.client import Client, connect
from eventrules.engine.engine import Engine
from eventrules.engine.observer import Observer, Observers
from eventrules.engine.server_dry_run import ServerDryRun
from eventrules.engine.settings import Clock, Settings
from eventrules.engine.writes.http import HttpSender
from eventrules.errors import UsageError
from eventrules.kube.objects import Located
from eventrules.language.rules.rule import Rule
from eventrules.language.selectors import is_dns_label
from eventrules.log import log
from eventrules.offline.deliveries import NEEDS_A_REQUEST, previewed_tick
from eventrules.offline.timers import Waiting, closed_until
from eventrules.planning.deliveries import InboxName
from eventrules.planning.matcher import Decision, Matcher
from eventrules.planning.scope import Scope
from eventrules.service.address import Address
from eventrules.service.deliveries.preview import show_delivery
from eventrules.service.election import Election
from eventrules.service.reload import Reloader
from eventrules.service.service import Service

T = TypeVar("T")


def set_to(now: datetime, settings: Settings) -> Settings:
    """The clock runs on from there, or a wait for a limit would never end."""
    shift = now - datetime.now(UTC)
    return replace(settings, started=now, clock=Clock(now=lambda: datetime.now(UTC) + shift))


class _Waits(Observer):
    """What `--once` leaves for later."""

    def __init__(self) -> None:
        self.by_rule: dict[str, Waiting] = defaultdict(Waiting)

    def dismissed(self, matcher: Matcher, scope: Scope, decision: Decision) -> None:
        self.by_rule[matcher.rule.name].note(matcher, scope, decision)


class LiveRun:
    def __init__(self, credentials: Credentials, settings: Settings, printer: Printer) -> None:
        self._credentials = credentials
        self._settings = settings
        self._printer = printer

    def until_stopped(
        self,
        reloader: Reloader,
        lease: str | None,
        probes: Address | None,
        webhooks: Address | None,
    ) -> None:
        async def work(client: Client) -> None:
            election = self._election(client, lease) if lease else None
            inbox = InboxName(self._credentials.namespace, lease) if lease and election else None
            settings = replace(self._settings, inbox=inbox, serves_webhooks=webhooks is not None)
            service = Service(client, reloader, settings, self._printer, election)
            with (
                anyio.CancelScope() as scope,
                on_signals(service.stop, scope.cancel, reloader.request),
            ):
                async with _listener(probes, service):
                    await _run_service(service, webhooks)

        self._run(reloader.rules, work)
        if self._settings.dry_run:
            self._printer.print_summary()

    def once(
        self, rules: Sequence[Rule], timeout: float, request: Located | None, *, asks_server: bool
    ) -> bool:
        """Whether everything was handled, with no failure. `request` is for all the rules."""
        waits = _Waits()

        async def work(client: Client) -> bool:
            api, observer = ApiServer(client), Observers([self._printer, waits])
            on_objects = [rule for rule in rules if not rule.watch.is_delivered]
            server = ServerDryRun(api) if asks_server else None
            engine = Engine(
                api, HttpSender(), on_objects, self._settings, observer, server_dry_run=server
            )
            previewing = anyio.CancelScope(deadline=anyio.current_time() + timeout)

            def stop() -> None:
                engine.stop()
                previewing.cancel()

            with anyio.CancelScope() as scope, on_signals(stop, scope.cancel):
                complete = await engine.run_once(timeout)
                shown = [
                    r for r in rules if self._settings.dry_run and r.name in engine.passed_over
                ]
                with (
                    previewing,
                    closing(
                        AdmissionPreview(api, self._settings, self._printer, server)
                    ) as preview,
                ):
                    for rule in rules:
                        if rule.watch.is_delivered:
                            await self._show_delivery(rule, request, api, server)
                    complete &= all([await preview.show(rule) for rule in shown])
                    return complete and not (server and server.is_incomplete)
                log(logging.ERROR, "gave up before the end of the preview")
            return False

        complete = self._run(rules, work)
        previewing = self._settings.dry_run
        for rule in rules:
            lines = list(waits.by_rule[rule.name].lines(previewing=previewing))
            for line in lines:
                log(logging.WARNING, "objects are waiting", rule=rule.name, detail=line)
            if previewing and not lines and (detail := closed_until(rule, self._settings.started)):
                log(
                    logging.WARNING,
                    "rule does not fire at this time",
                    rule=rule.name,
                    detail=detail,
                )
        if complete or self._printer.has_reports:
            self._printer.print_summary()
        return complete and not self._printer.has_failures

    async def _show_delivery(
        self, rule: Rule, request: Located | None, api: ApiServer, server: ServerDryRun | None
    ) -> None:
        """`--once` has no port and no inbox, so it can only preview a rule with no object."""
        settings = self._settings
        if not settings.dry_run:
            needs = "--leader-elect and --webhooks" if rule.watch.webhook else "--leader-elect"
            detail = f"it has no object, so it needs a run that keeps going, with {needs}"
            log(logging.WARNING, "rule was passed over", rule=rule.name, detail=detail)
        elif delivery := request or previewed_tick(rule, settings.started):
            await show_delivery(rule, delivery, api, settings, self._printer, server)
        elif rule.watch.webhook:
            log(logging.WARNING, "rule was passed over", rule=rule.name, detail=NEEDS_A_REQUEST)

    def _election(self, client: Client, lease: str) -> Election | None:
        if self._settings.dry_run:
            log(logging.INFO, "a dry run takes no Lease, so each replica reports")
            return None
        if not is_dns_label(namespace := self._credentials.namespace):
            raise UsageError(
                f"the Lease cannot be in {namespace!r}, which is no namespace name; "
                "check the context's namespace, or POD_NAMESPACE"
            )
        return Election(client, lease)

    def _run(self, rules: Sequence[Rule], work: Callable[[Client], Awaitable[T]]) -> T:
        async def connected() -> T:
            concurrency, dry_run = self._settings.concurrency, self._settings.dry_run
            async with connect(
                self._credentials, concurrency, _log_server_warning, dry_run=dry_run
            ) as client:
                return await work(client)

        log(
            logging.INFO,
            "starting a dry run" if self._settings.dry_run else "starting",
            context=self._credentials.context,
            server=self._credentials.server,
            rules=len(rules),
        )
        gc.freeze()  # The modules stay for good, so no collection need go through them again.
        gc.set_threshold(10_000)  # By default a few decoded pods set one off, and it frees nothing.
        try:
            return anyio.run(connected, backend_options={"use_uvloop": sys.platform != "win32"})
        finally:
            self._printer.console.clear_status()


def _listener(address: Address | None, service: Service) -> AbstractAsyncContextManager[object]:
    if address is None:
        return nullcontext()
    # The web server and the metrics cost memory that a run without --listen should not pay.
    from eventrules.service.http import serve

    return serve(address, service)


async def _run_service(service: Service, webhooks: Address | None) -> None:
    if webhooks is None:
        await service.run()
        return
    from eventrules.service.listener import Listener
    from eventrules.service.webhooks.receiver import Receiver

    listener = Listener(Receiver(service.deliveries).answer, service.deliveries.answers)
    async with listener.open(webhooks, "--webhooks"):
        await service.run(listener.drain)


def _log_server_warning(text: str, sender: Hashable) -> None:
    log(logging.WARNING, "the API server warns", about=sender, detail=text)
