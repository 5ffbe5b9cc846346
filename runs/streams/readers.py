"""The hub's side of one open socket or stream. What a slow reader has not taken is bounded."""

import asyncio
from dataclasses import dataclass, field

from runs.streams.encoding import ListChanges
from runs.streams.following import ReadPosition, Update
from tenants.access import Access

# A list reader that is further behind than this many runs is told to load its list again.
MOST_PENDING_RUNS = 5000


@dataclass(eq=False)
class Reader:
    access: Access
    revoked: asyncio.Event = field(default_factory=asyncio.Event, init=False)
    ready: asyncio.Event = field(default_factory=asyncio.Event, init=False)


@dataclass(eq=False)
class ListReader(Reader):
    wants_snapshot: bool = False
    pending: ListChanges | None = None

    def offer(self, changes: ListChanges) -> None:
        """A run that changes again before it is sent is sent once."""
        if self.pending and (self.pending.reload or len(self.pending.runs) > MOST_PENDING_RUNS):
            changes = ListChanges({}, reload=True)
        elif self.pending:
            changes = ListChanges(self.pending.runs | changes.runs, changes.reload)
        self.pending = changes
        self.ready.set()

    async def take(self) -> list[str]:
        await self.ready.wait()
        self.ready.clear()
        taken, self.pending = self.pending, None
        return taken.frames if taken else []


@dataclass(eq=False)
class RunReader(Reader):
    """A reader of one run. It holds at most one update, and the log is read again only once that has been taken."""

    position: ReadPosition
    stale: bool = True
    pending: Update | None = None

    def offer(self, update: Update) -> None:
        self.position = update.position
        self.stale = update.more
        if update.events or update.summary or update.moved or update.reload or update.gone or update.ended:
            self.pending = update
            self.ready.set()
