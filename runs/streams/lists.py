"""Serving the readers of a tenant's run list. It is a task of its own, so that it never delays readers of one run."""

import asyncio
import time

from common.connections import in_thread
from runs.queries.filters import RunQuery, filter_runs
from runs.queries.live import active_runs
from runs.streams.encoding import ListChanges, Summaries
from runs.streams.readers import ListReader, Reader
from runs.streams.rounds import Round
from tenants.access import Access
from tenants.models import Tenant

SNAPSHOT_NEWEST = 50
# Hundreds of runs can change many times a second, which is more than anyone can read. So a run that has just been
# listed is held back, for longer the more such runs there are. One that has not is listed at once.
HOLD_SECONDS_PER_RUN = 0.002
LONGEST_HOLD_SECONDS = 0.5
# While runs are held back, they are looked at this often.
TICK_SECONDS = 0.05


class Lists:
    def __init__(self, tenant: Tenant, readers: set[Reader]) -> None:
        self._tenant, self._readers = tenant, readers
        self._wake = asyncio.Event()
        self._changed: set[int] = set()
        self._former_names: list[str] = []
        self._listed_at: dict[int, float] = {}

    def note(self, found: Round, lapsed: bool) -> None:
        readers = self._list_readers()
        if readers and (found.changed or any(reader.wants_snapshot for reader in readers)):
            self._changed |= found.changed
            self._former_names += found.former_names
            self._wake.set()
        for reader in readers if lapsed else ():
            reader.offer(ListChanges({}, reload=True))

    async def serve(self) -> None:
        """Sends the changes that are due. If it fails, the next call sends the same changes."""
        if not self._changed:
            await self._wake.wait()
        self._wake.clear()
        due, former_names = self._due(), self._former_names
        self._changed, self._former_names = self._changed - due, []
        try:
            await self._send(due, former_names)
        except Exception:
            self._changed, self._former_names = self._changed | due, former_names + self._former_names
            self._wake.set()
            raise
        self._listed_at |= dict.fromkeys(due, time.monotonic())
        await asyncio.sleep(TICK_SECONDS if self._changed else min(len(due) * HOLD_SECONDS_PER_RUN, TICK_SECONDS))

    def _due(self) -> set[int]:
        now = time.monotonic()
        listed = self._listed_at = {pk: at for pk, at in self._listed_at.items() if now - at < LONGEST_HOLD_SECONDS}
        # Nothing is held back after a rename or merge, or the run would be missing from the list until its new name
        # came.
        hold = 0 if self._former_names else len(listed) * HOLD_SECONDS_PER_RUN
        return {pk for pk in self._changed if pk not in listed or now - listed[pk] >= hold}

    async def _send(self, changed: set[int], former_names: list[str]) -> None:
        readers = self._list_readers()
        if changed or any(reader.wants_snapshot for reader in readers):
            for reader, changes in (await in_thread(_read, self._tenant, readers, changed, former_names)).items():
                reader.wants_snapshot = False
                reader.offer(changes)
                # Frames are large, so other tasks get to run between one reader and the next.
                await asyncio.sleep(0)

    def _list_readers(self) -> list[ListReader]:
        return [reader for reader in self._readers if isinstance(reader, ListReader)]


def _read(
    tenant: Tenant, readers: list[ListReader], changed: set[int], former_names: list[str]
) -> dict[ListReader, ListChanges]:
    summaries, found = Summaries(tenant), {}
    shared: dict[tuple[bool, bool], ListChanges] = {}
    for reader in readers:
        kind = (reader.access.sees_content, reader.wants_snapshot)
        if kind not in shared:
            pks = [*changed, *(_snapshot(reader.access) if reader.wants_snapshot else ())]
            summaries.load(pks)
            shared[kind] = ListChanges({**dict.fromkeys(former_names), **summaries.listed(reader.access, pks)})
        if shared[kind].runs or reader.wants_snapshot:
            found[reader] = shared[kind]
    return found


def _snapshot(access: Access) -> list[int]:
    newest = filter_runs(access, RunQuery()).first(SNAPSHOT_NEWEST)
    return [*active_runs(access).values_list("id", flat=True), *(pk for _, pk in newest)]
