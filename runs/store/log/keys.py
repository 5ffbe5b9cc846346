"""Finding events by key, at the same cost in a run of any length.

The keys of a run's latest events are in its own row, which a drain loads and saves anyway. When they grow too many,
they all move to `EventKey`. A short run so needs no statement here.
"""

from collections.abc import Collection, Mapping

from msgspec import msgpack

from common.sql import copy_rows, integers, query
from runs.formats.packing import pack
from runs.models import Run
from runs.store.log.events import Batch

MOST_RECENT_KEYS = 100
# The LIMIT holds the planner to one index probe per key, whatever it believes about the table's size.
MOVED = """
    SELECT found.* FROM unnest(%s::int8[], %s::int8[]) AS wanted (run_id, key), LATERAL (
        SELECT run_id, key, seq FROM runs_eventkey WHERE run_id = wanted.run_id AND key = wanted.key LIMIT 1
    ) AS found
"""

_unpack = msgpack.Decoder(list[int | None]).decode


def _recent(run: Run) -> tuple[list[int | None], int]:
    """Returns the keys in the run's own row, and the seq of the first of them."""
    keys = _unpack(run.recent_keys) if run.recent_keys else []
    return keys, run.event_count - len(keys) + 1


def find_keys(wanted: Mapping[Run, Collection[int]]) -> dict[tuple[int, int], int]:
    """Maps (run's primary key, event key) to the event's seq, for each wanted key that the log holds."""
    found = {}
    run_ids: list[int] = []
    earlier: list[int] = []
    for run, keys in wanted.items():
        recent, first = _recent(run)
        for key in set(keys).intersection(recent):
            found[run.id, key] = first + recent.index(key)
        if first > 1:
            run_ids += [run.id] * len(keys)
            earlier += keys
    if earlier:
        found.update({(run_id, key): seq for run_id, key, seq in query(MOVED, integers(run_ids), integers(earlier))})
    return found


def add_keys(batch: Batch) -> None:
    """Stores the keys of new events. Call this before the events are added to their runs' `event_count`."""
    moving = []
    for run, events in batch.items():
        keys, first = _recent(run)
        keys += [event.key for event in events]
        if len(keys) > MOST_RECENT_KEYS:
            run_id, run.recent_keys = run.id, None
            moving += [(run_id, key, seq) for seq, key in enumerate(keys, first) if key is not None]
        else:
            run.recent_keys = pack(keys)
    if moving:
        copy_rows("runs_eventkey", {"run_id": "int8", "key": "int8", "seq": "int4"}, moving)
