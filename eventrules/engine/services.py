"""What all rules of one engine share."""

from collections.abc import Awaitable, Callable

from eventrules.cluster.api import ApiServer
from eventrules.cluster.client import Reply
from eventrules.cluster.snapshot import Snapshot
from eventrules.engine.limits.loop_guard import LoopGuard
from eventrules.engine.lookups.cache import Caches
from eventrules.engine.lookups.reads import Lookups
from eventrules.engine.observer import Observer
from eventrules.engine.queue import Pacer
from eventrules.engine.server_dry_run import ServerDryRun
from eventrules.engine.settings import Settings
from eventrules.engine.writes.api import ApiWriter
from eventrules.engine.writes.http import HttpSender
from eventrules.engine.writes.locks import ObjectLocks
from eventrules.engine.writes.warning_events import EventRecorder
from eventrules.planning.actions import ApiWrite
from eventrules.planning.redaction import is_secret

# Returns once the Lease has the state as it is at the call.
Save = Callable[[], Awaitable[None]]


class Services:
    """The engine makes one, and passes it to every controller and task."""

    def __init__(
        self,
        api: ApiServer,
        http: HttpSender,
        settings: Settings,
        observer: Observer,
        save: Save | None,
        server_dry_run: ServerDryRun | None,
    ) -> None:
        self.api = api
        self.settings = settings
        self.clock = settings.clock
        self.observer = observer
        self.save = save
        self.server_dry_run = server_dry_run
        self.lookups = Lookups(api, self.clock)
        self.writer = ApiWriter(api)
        self.caches = Caches()
        self.pacer = Pacer()
        self.retrying_deletions: set[object] = set()  # Tasks that retry for a deleted object.
        self.locks = ObjectLocks(self.clock)
        self.http = http
        self.recorder = EventRecorder(self.writer, self.clock, settings.event_renewal_seconds)
        self.loop_guard = LoopGuard(self.clock.monotonic)
        self.once = False  # Set no timers, and give up after a rule's attempts.

    async def patch(self, write: ApiWrite, rule: str) -> Snapshot:
        """A write of the engine's own, which no limit counts. Raises as `ApiWriter.send` does."""
        reply = await self.writer.send(write, rule, sensitive=is_secret(write.resource))
        assert reply is not None
        return self.share_reply(write, reply)

    def share_reply(self, write: ApiWrite, reply: Reply) -> Snapshot:
        """The version that a patch left, which the next writer and the caches start from."""
        snapshot = Snapshot(reply.body, write.resource)
        self.locks.wrote(snapshot, len(reply.body))
        self.caches.offer(snapshot)
        return snapshot
