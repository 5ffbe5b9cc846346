"""Serving the readers of a tenant's list, apart from the readers of its runs, who are not to wait for them."""

import asyncio

from runs.queries.filters import RunQuery, filter_runs
from runs.queries.live import active_runs
from runs.streams.database import in_thread
from runs.streams.encoding import ListChanges, Summaries
from runs.streams.readers import ListReader, Reader
from runs.streams.rounds import Round
from tenants.access import Access
from tenants.models import Tenant

SNAPSHOT_NEWEST = 50
# Hundreds of runs can change many times a second, which is more than anyone can read. Lists pause in proportion.
PAUSE_SECONDS_PER_RUN = 0.002
LONGEST_PAUSE_SECONDS = 0.5


class Lists:
    def __init__(self, tenant: Tenant, readers: set[Reader]) -> None:
        self._tenant, self._readers = tenant, readers
        self._wake = asyncio.Event()
        # The rounds whose changes have not been listed yet.
        self._unlisted: list[tuple[set[int], list[str]]] = []

    def note(self, found: Round, lapsed: bool) -> None:
        readers = self._list_readers()
        if readers and (found.changed or any(reader.wants_snapshot for reader in readers)):
            self._unlisted.append((found.changed, found.former_names))
            self._wake.set()
        for reader in readers if lapsed else ():
            reader.offer(ListChanges({}, reload=True))

    async def serve(self) -> None:
        """If it fails, the next call sends the same changes."""
        if not self._unlisted:
            self._wake.clear()
            await self._wake.wait()
        rounds = list(self._unlisted)
        changed = {pk for pks, _ in rounds for pk in pks}
        former_names = [name for _, names in rounds for name in names]
        found = await in_thread(_read, self._tenant, self._list_readers(), changed, former_names)
        del self._unlisted[: len(rounds)]
        for reader, changes in found.items():
            reader.wants_snapshot = False
            reader.offer(changes)
            # Frames are large, so whatever else is ready goes between one reader's and the next's.
            await asyncio.sleep(0)
        await asyncio.sleep(min(len(changed) * PAUSE_SECONDS_PER_RUN, LONGEST_PAUSE_SECONDS))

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
