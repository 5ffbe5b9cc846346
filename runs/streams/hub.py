"""One hub per process and tenant reads what changed, once, for all of that tenant's live readers."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from contextvars import Context

from channels.layers import get_channel_layer

from common.connections import in_thread
from runs.store.changes import KEEP_SECONDS, channel_group
from runs.streams import rounds
from runs.streams.following import Update
from runs.streams.lists import Lists
from runs.streams.readers import Reader, RunReader
from tenants.access import Access, still_allowed
from tenants.models import Tenant

logger = logging.getLogger(__name__)

# Notices can be lost, so the hub also looks this often.
POLL_SECONDS = 1
RECHECK_SECONDS = 2
# An emptied or restarted Valkey forgets who is in a group.
REJOIN_SECONDS = 3
LONGEST_PAUSE_SECONDS = 0.25

_hubs: dict[int, "Hub"] = {}
# The event loop keeps only weak references to tasks.
_leaving: set[asyncio.Task[None]] = set()


@asynccontextmanager
async def reading(reader: Reader) -> AsyncIterator["Hub"]:
    """Registers a reader with its tenant's hub. Every change committed after this is entered reaches the reader."""
    tenant = reader.access.tenant
    hub = _hubs.get(tenant.pk) or _hubs.setdefault(tenant.pk, Hub(tenant))
    hub.readers.add(reader)
    try:
        await hub.started.wait()
        # Wait for any round that began without this reader, since it could skip a change made after the reader joined.
        async with hub.in_round:
            hub.wake.set()
        yield hub
    finally:
        hub.readers.remove(reader)
        if not hub.readers:
            del _hubs[tenant.pk]
            hub.stop()


class Hub:
    def __init__(self, tenant: Tenant) -> None:
        self.tenant = tenant
        self.readers: set[Reader] = set()
        self.wake = asyncio.Event()
        self.started = asyncio.Event()
        self.in_round = asyncio.Lock()
        self._cursor = 0
        self._read_at = 0.0
        self._lists = Lists(tenant, self.readers)
        self._channel: str | None = None
        jobs = (self._serve, self._lists.serve, self._listen, self._rejoin, self._recheck)
        # Each task gets a fresh context, or the hub would keep that of the request which happened to come first.
        self._tasks = [asyncio.create_task(self._repeat(job), context=Context()) for job in jobs]

    def stop(self) -> None:
        """The channel stays in its group until it expires, so leave it if Valkey can be reached."""
        for task in self._tasks:
            task.cancel()
        _leaving.add(task := asyncio.create_task(self._leave()))
        task.add_done_callback(_leaving.discard)

    async def take(self, reader: RunReader) -> Update | None:
        """Waits for the reader's next update, or gives None once its access has ended.

        Cancelling this loses nothing.
        """
        if reader.stale and reader.pending is None:
            self.wake.set()
        await reader.ready.wait()
        if reader.revoked.is_set():
            return None
        reader.ready.clear()
        update, reader.pending = reader.pending, None
        return update

    async def _repeat(self, job: Callable[[], Awaitable[None]]) -> None:
        failing = False
        while _hubs.get(self.tenant.pk) is self:
            try:
                await job()
                failing = False
            except Exception as error:
                if not failing:
                    logger.warning("Live readers are delayed (%s): %s", job.__name__.strip("_"), type(error).__name__)
                failing = True
                await asyncio.sleep(POLL_SECONDS)

    async def _serve(self) -> None:
        if not self.started.is_set():
            self._cursor, self._read_at = await in_thread(rounds.latest_change, self.tenant), time.time()
            self.started.set()
        with suppress(TimeoutError):
            async with asyncio.timeout(POLL_SECONDS):
                await self.wake.wait()
        self.wake.clear()
        began = time.monotonic()
        async with self.in_round:
            await self._round()
        # The readers send now. A pause in proportion to the round's length gathers changes into fewer frames under
        # load.
        await asyncio.sleep(0)
        await asyncio.sleep(min((time.monotonic() - began) / 2, LONGEST_PAUSE_SECONDS))

    async def _round(self) -> None:
        now = time.time()
        free = [reader for reader in self.readers if isinstance(reader, RunReader) and reader.pending is None]
        lapsed = now - self._read_at > KEEP_SECONDS / 2
        found = await in_thread(rounds.read, self.tenant, self._cursor, free, lapsed)
        self._cursor, self._read_at = found.cursor, now
        for reader in self.readers:
            if isinstance(reader, RunReader) and reader in found.updates:
                reader.offer(found.updates[reader])
            elif isinstance(reader, RunReader):
                reader.stale = reader.stale or lapsed or found.concerns(reader)
        self._lists.note(found, lapsed)
        if found.more or any(isinstance(r, RunReader) and r.stale and r.pending is None for r in self.readers):
            self.wake.set()

    async def _listen(self) -> None:
        if layer := get_channel_layer():
            await layer.receive(self._channel or await self._join())
        self.wake.set()

    async def _rejoin(self) -> None:
        await asyncio.sleep(REJOIN_SECONDS)
        await self._join()

    async def _join(self) -> str:
        layer = get_channel_layer()
        assert layer
        channel = self._channel = self._channel or await layer.new_channel()
        await layer.group_add(channel_group(self.tenant.pk), channel)
        self.wake.set()
        return channel

    async def _leave(self) -> None:
        with suppress(Exception):
            if self._channel and (layer := get_channel_layer()):
                await layer.group_discard(channel_group(self.tenant.pk), self._channel)

    async def _recheck(self) -> None:
        """Disconnects readers whose access has ended or whose role has changed.

        They may reconnect with their new rights.
        """
        await asyncio.sleep(RECHECK_SECONDS)
        readers = list(self.readers)
        roles = await in_thread(_current_roles, {_credential(reader.access): reader.access for reader in readers})
        for reader in readers:
            if roles[_credential(reader.access)] != reader.access.role:
                reader.revoked.set()
                reader.ready.set()


def _credential(access: Access) -> object:
    return access.key, access.user, access.session_key


def _current_roles(accesses: dict[object, Access]) -> dict[object, str | None]:
    return {key: now.role if (now := still_allowed(access)) else None for key, access in accesses.items()}
