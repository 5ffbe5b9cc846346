"""Entering what was said into the search index."""

import struct
from itertools import chain

from common.sql import copy_rows, query
from runs.models import Run
from runs.store.log.events import Batch, Depth
from runs.store.log.reading import pages
from runs.store.words import word_hashes

INT4_OID = 23
# A search checks its matches against the events of one `Words` row at a time.
EVENTS_PER_WORDS_ROW = 200


def index_words(tenant_id: int, batch: Batch) -> None:
    rows = []
    for run, events in batch.items():
        for start in range(0, len(events), EVENTS_PER_WORDS_ROW):
            stretch = events[start : start + EVENTS_PER_WORDS_ROW]
            # A reply is often there twice, as drafted and as spoken.
            texts = {event.agent_text for event in stretch} | {event.user_text for event in stretch}
            said = " ".join(filter(None, texts))
            if said and (hashes := word_hashes(said, tenant_id)):
                rows.append((run.id, stretch[0].seq, stretch[-1].seq, _int4_array(hashes)))
    if rows:
        copy_rows("runs_words", {"run_id": "int8", "first_seq": "int4", "last_seq": "int4", "hashes": "bytea"}, rows)


def index_again(run: Run, first: int, last: int) -> None:
    """Indexes the events from seq `first` to `last` again. Call this after their texts have been replaced."""
    sql = """
        DELETE FROM runs_words WHERE run_id = %s AND first_seq > %s AND first_seq <= %s AND last_seq >= %s
        RETURNING first_seq, last_seq
    """
    outdated = query(sql, run.id, first - EVENTS_PER_WORDS_ROW, last, first)
    seqs = [first, last, *chain.from_iterable(outdated)]
    for batch in pages([run], Depth.TEXTS, min(seqs) - 1, max(seqs)):
        index_words(run.tenant_id, batch)


def flush_index() -> int:
    """Moves the GIN index's pending list into the index proper, and returns how many pages the list had.

    Until then every search reads the whole list, and a drain that finds it too long does this under the log lock.
    """
    pages_sorted: int = query("SELECT gin_clean_pending_list('words_said')")[0][0]
    return pages_sorted


def _int4_array(values: set[int]) -> bytes:
    """Encodes an int4[] in Postgres's binary form: a header, then (length, value) pairs.

    psycopg is five times slower.
    """
    items = [4] * (2 * len(values))
    items[1::2] = values
    return struct.pack(f"!{5 + len(items)}i", 1, 0, INT4_OID, len(values), 1, *items)
