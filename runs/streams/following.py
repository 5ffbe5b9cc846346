"""What each reader of one run has not yet seen, read from the log for all of them at once."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from msgspec import json

from runs.models import Run, Status
from runs.queries.events import event_of
from runs.store.log import Excerpt
from runs.store.names import pks_of_names
from runs.streams.encoding import Summaries
from tenants.access import Access
from tenants.models import Tenant

# Readers that are catching up share this many events per round, so that live readers are not kept waiting.
EVENTS_PER_ROUND = 2000
LEAST_EVENTS, MOST_EVENTS = 25, 500
# Many websocket clients refuse a frame of over 1 MiB.
FRAME_BYTES = 256 * 1024


@dataclass(frozen=True)
class ReadPosition:
    access: Access
    # This is the run's id as the reader last knew it.
    name: str
    after: int
    with_events: bool = True
    # The primary key is None while the run has no event yet.
    pk: int | None = None
    generation: int | None = None
    summary: bytes | None = None
    # This is how many events to fetch next. It falls when they are so large that few fit in a frame.
    stride: int = MOST_EVENTS


@dataclass
class Update:
    position: ReadPosition
    events: list[tuple[int, bytes]] = field(default_factory=list)
    # This is the run's encoded summary, if that has changed and every event has been sent.
    summary: bytes | None = None
    moved: bool = False
    reload: bool = False
    # This is set if the run was merged into another (see `moved`) or deleted. No update follows.
    gone: bool = False
    more: bool = False
    ended: bool = False


def read_updates(tenant: Tenant, positions: Sequence[ReadPosition]) -> list[Update]:
    summaries = Summaries(tenant)
    summaries.load({position.pk for position in positions if position.pk})
    lacking = [position.name for position in positions if position.pk not in summaries.runs]
    by_name = pks_of_names(tenant, lacking) if lacking else {}
    summaries.load(by_name.values())
    runs = [summaries.runs.get(p.pk if p.pk in summaries.runs else by_name.get(p.name, 0)) for p in positions]
    share = max(LEAST_EVENTS, min(MOST_EVENTS, EVENTS_PER_ROUND // max(1, len(positions))))
    wanted = [_unseen(position, run, share) for position, run in zip(positions, runs, strict=True)]
    log = _Log({(run.pk, seqs.start, seqs.stop - 1) for run, seqs in zip(runs, wanted, strict=True) if run and seqs})
    return [_update(*reader, log, summaries) for reader in zip(positions, runs, wanted, strict=True)]


class _Log:
    """Encodes an event once for all readers with the same rights."""

    def __init__(self, stretches: set[tuple[int, int, int]]) -> None:
        self.excerpt = Excerpt(stretches)
        self.encoded: dict[tuple[int, int, bool], bytes] = {}

    def read(self, access: Access, run: Run, seqs: range) -> list[tuple[int, bytes]]:
        found, size = [], 0
        for event in self.excerpt.between(run.pk, seqs.start, seqs.stop - 1):
            if size > FRAME_BYTES:
                break
            key = (run.pk, event.seq, access.sees_content)
            if key not in self.encoded:
                self.encoded[key] = json.encode(event_of(access, run, event))
            found.append((event.seq, self.encoded[key]))
            size += len(self.encoded[key])
        return found


def _unseen(position: ReadPosition, run: Run | None, most: int) -> range:
    if run is None or position.pk not in (None, run.pk) or not position.with_events:
        return range(0)
    return range(position.after + 1, min(position.after + min(most, position.stride), run.event_count) + 1)


def _update(position: ReadPosition, run: Run | None, seqs: range, log: _Log, summaries: Summaries) -> Update:
    if run is None:
        return Update(position, gone=position.pk is not None)
    if position.pk not in (None, run.pk):
        return Update(replace(position, name=run.name), moved=True, gone=True)
    events = log.read(position.access, run, seqs)
    after = events[-1][0] if events else position.after
    if not position.with_events:
        after = run.event_count
    more = after < run.event_count
    summary = position.summary if more else summaries.encoded(position.access, run)
    stride = len(events) + 1 if len(events) < len(seqs) else min(MOST_EVENTS, 2 * position.stride)
    return Update(
        ReadPosition(position.access, run.name, after, position.with_events, run.pk, run.generation, summary, stride),
        events,
        summary=None if summary == position.summary else summary,
        moved=run.name != position.name,
        reload=position.generation not in (None, run.generation),
        more=more and bool(events),
        ended=not more and run.status != Status.RUNNING,
    )
