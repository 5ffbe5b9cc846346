"""A live call arrives a few events at a time, and such small blocks take three times the room of full ones.

So each time that a run grows by a block's worth, its latest small blocks are written again as one.
"""

from collections import defaultdict
from operator import itemgetter

from common.sql import integers, query
from runs.models import Run
from runs.store.log.blocks import FORMATS, MOST_EVENTS, events_in, selected
from runs.store.log.events import Batch, Depth, Event

# A block is small if it has fewer events and fewer bytes of content than these.
SMALL_EVENTS, SMALL_BYTES = 16, 8 * 1024
# Compacting fewer blocks than this saves too little for what it costs.
LEAST_BLOCKS = 8
TAKE = f"""
    DELETE FROM runs_block WHERE ctid = ANY (ARRAY(
        SELECT unnest(small) FROM unnest(%s::int8[], %s::int[]) AS wanted (run, after), LATERAL (
            SELECT array_agg(ctid) AS small FROM runs_block WHERE run_id = run AND last_seq > after
            AND format IN ({", ".join(map(str, FORMATS))})
            AND length(muted) < %s AND coalesce(length(packed_content), 0) < %s HAVING count(*) >= %s
        ) AS found
    )) RETURNING {selected(Depth.CONTENT)}
"""


def take_small_blocks(batch: Batch) -> dict[int, list[Event]]:
    """Deletes the latest small blocks of the runs that are due for compaction, and returns their events to rewrite."""
    taken: dict[int, list[Event]] = defaultdict(list)
    if due := {run.id: run.event_count - MOST_EVENTS for run, events in batch.items() if _is_due(run, len(events))}:
        rows = query(TAKE, integers(due), integers(due.values()), SMALL_EVENTS, SMALL_BYTES, LEAST_BLOCKS)
        for row in sorted(rows, key=itemgetter(1)):
            taken[row[0]] += events_in(row)
    return taken


def _is_due(run: Run, added: int) -> bool:
    return run.event_count >= LEAST_BLOCKS and run.event_count % MOST_EVENTS + added >= MOST_EVENTS
