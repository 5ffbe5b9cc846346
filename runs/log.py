"""Reading and writing a run's events in bulk, without the cost of model instances."""

import struct
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

from msgspec import Struct
from msgspec.structs import astuple

from runs import packing
from runs.models import Run
from runs.words import word_hashes
from telemetry.postgres import copy_rows, integers, query, rows_at
from telemetry.sources.facts import Facts

INT4_OID = 23
PAGE_EVENTS = 5_000
# A search checks its matches against the events of one `Words` row at a time.
EVENTS_PER_WORDS_ROW = 200
# Type: how a transcript marks it.
REMARKS = {
    "score": "score",
    "client.dropped": "dropped",
    **dict.fromkeys(("recording_started", "recording_stopped", "recording_failed"), "recording"),
}
COLUMNS = {
    "run_id": "int8",
    "packed_facts": "bytea",
    "key": "int8",
    "ts": "float8",
    "at": "int8",
    "seq": "int4",
    "muted": "int2",
    "packed_content": "bytea",
    "user_text": "text",
    "agent_text": "text",
    "error_text": "text",
}
SELECTED = ", ".join(f"event.{name}" for name in COLUMNS)


class Logged(Struct, gc=False):
    """The columns of an `Event`."""

    facts: Facts
    key: int | None
    ts: float
    at: int = 0
    seq: int = 0
    muted: int = 0
    packed_content: bytes | None = None
    user_text: str | None = None
    agent_text: str | None = None
    error_text: str | None = None

    @property
    def end(self) -> float:
        span = self.facts.span
        return self.ts + span.duration_ms / 1000 if span and span.duration_ms else self.ts


# Events of several runs, each run's in order.
Batch = dict[Run, list[Logged]]


def _logged(row: tuple[Any, ...]) -> Logged:
    return Logged(packing.unpack_facts(row[1]), *row[2:])


def pages(runs: Iterable[Run], after: int = 0, until: int | None = None) -> Iterator[Batch]:
    """The stored events of these runs beyond seq `after` and up to `until`, in batches of bounded size."""
    page: list[tuple[Run, int, int]] = []
    room = PAGE_EVENTS
    for run in runs:
        first, end = after + 1, run.event_count if until is None else min(until, run.event_count)
        while first <= end:
            last = min(end, first + room - 1)
            page.append((run, first, last))
            room -= last - first + 1
            first = last + 1
            if not room:
                yield _read_ranges(page)
                page, room = [], PAGE_EVENTS
    if page:
        yield _read_ranges(page)


def _read_ranges(ranges: list[tuple[Run, int, int]]) -> Batch:
    runs = {run.pk: run for run, _, _ in ranges}
    rows = query(
        f"""
        SELECT {SELECTED} FROM unnest(%s::int8[], %s::int[], %s::int[]) AS wanted (run_id, first, last), LATERAL (
            SELECT * FROM runs_event WHERE run_id = wanted.run_id AND seq BETWEEN first AND last ORDER BY seq
        ) AS event
        """,
        integers(runs),
        integers(first for _, first, _ in ranges),
        integers(last for _, _, last in ranges),
    )
    return {runs[run_id]: [_logged(row) for row in group] for run_id, group in groupby(rows, itemgetter(0))}


def _by_key(columns: str, keys: list[tuple[int, int]]) -> list[Any]:
    if not keys:
        return []
    # The LIMIT holds the planner to one index probe per key, whatever it believes about the table's size.
    return query(
        f"""
        SELECT {columns} FROM unnest(%s::int8[], %s::int8[]) AS wanted (run_id, key), LATERAL (
            SELECT * FROM runs_event WHERE run_id = wanted.run_id AND key = wanted.key LIMIT 1
        ) AS event
        """,
        integers(run_id for run_id, _ in keys),
        integers(key for _, key in keys),
    )


def stored_keys(keys: list[tuple[int, int]]) -> set[tuple[int, int]]:
    """Those of these (run, key) pairs that are in the log."""
    return set(_by_key("event.run_id, event.key", keys))


def events_by_key(keys: list[tuple[int, int]]) -> dict[tuple[int, int], Logged]:
    return {(row[0], row[2]): _logged(row) for row in _by_key(SELECTED, keys)}


def write_events(batch: Batch) -> None:
    rows = [
        (run.id, packing.pack(facts := event.facts), *astuple(event)[1:], facts.span is not None, facts.type in REMARKS)
        for run, events in batch.items()
        for event in events
    ]
    if rows:
        copy_rows("runs_event", COLUMNS | {"has_span": "bool", "is_remark": "bool"}, rows)


def index_words(tenant_id: int, batch: Batch) -> None:
    rows = []
    for run, events in batch.items():
        for start in range(0, len(events), EVENTS_PER_WORDS_ROW):
            stretch = events[start : start + EVENTS_PER_WORDS_ROW]
            said = " ".join([text for event in stretch for text in (event.user_text, event.agent_text) if text])
            if said and (hashes := word_hashes(said, tenant_id)):
                rows.append((run.pk, stretch[0].seq, stretch[-1].seq, _int4_array(hashes)))
    if rows:
        copy_rows("runs_words", {"run_id": "int8", "first_seq": "int4", "last_seq": "int4", "hashes": "bytea"}, rows)


def _int4_array(values: set[int]) -> bytes:
    """Postgres's binary form of one, as (length, value) pairs after a header. psycopg would take five times as long."""
    items = [4] * (2 * len(values))
    items[1::2] = values
    return struct.pack(f"!{5 + len(items)}i", 1, 0, INT4_OID, len(values), 1, *items)


def update_muted(changes: list[tuple[int, int, int]], keep: int) -> None:
    """For each (run, seq, bits), set those bits and clear all others but `keep`."""
    sql = "UPDATE runs_event SET muted = (muted & %s::int2) | %s::int2 WHERE "
    for bits in {bits for _, _, bits in changes}:
        keys = zip(*((run_id, seq) for run_id, seq, theirs in changes if theirs == bits), strict=True)
        query(sql + rows_at("runs_event", run_id="int8", seq="int"), keep, bits, *map(integers, keys))
