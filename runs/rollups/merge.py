"""Merging deltas into the minute, hour and day rollups. Sketches subtract, so a correction is one more delta."""

import hashlib
import logging
from collections import defaultdict

from django.db import transaction
from msgspec import Struct, field

from runs import packing
from runs.derive.ledger import Entries, Entry, unpack_entries
from runs.derive.records import SeriesLabels
from runs.models import Delta, Series
from runs.prometheus import add_totals
from runs.rollups.sketch import STEPS, Sketch, add_to, sketch_of, unpack_sketch
from telemetry.postgres import Lock, copy_rows, hold, integers, is_outage, query, rows_at, try_to_hold

logger = logging.getLogger(__name__)

DELTAS_AT_ONCE = 200
COLUMNS = {
    "series_id": "int8",
    "step": "int4",
    "start": "int8",
    "kept": "bool",
    "count": "int8",
    "sum": "float8",
    "packed_sketch": "bytea",
}

# Metric, labels, model.
Identity = tuple[str, SeriesLabels, str]
# Series, step, start, kept.
Place = tuple[int, int, int, bool]


class Cell(Struct):
    sum: float = 0
    sketch: Sketch = field(default_factory=dict)

    def add(self, total: float, sketch: Sketch, sign: int = 1) -> None:
        self.sum += sign * total
        add_to(self.sketch, sketch, sign)


def merge_all() -> None:
    """Tenants take turns, so that neither a flood nor a fault in one holds up the figures of another."""
    waiting = list(Delta.objects.values_list("tenant_id", flat=True).distinct())
    while waiting:
        waiting = [tenant_id for tenant_id in waiting if _merge_unless_busy(tenant_id) == DELTAS_AT_ONCE]


def _merge_unless_busy(tenant_id: int) -> int:
    try:
        with transaction.atomic():
            return merge_deltas(tenant_id) if try_to_hold(Lock.ROLLUPS, tenant_id) else 0
    except Exception as error:
        if is_outage(error):
            raise
        logger.exception("A tenant's measurements could not be merged.")
        return 0


@transaction.atomic(savepoint=False)
def merge_deltas(tenant_id: int) -> int:
    """Merge the tenant's oldest deltas, and return how many there were."""
    hold(Lock.ROLLUPS, tenant_id)
    taken = query(
        """
        DELETE FROM runs_delta
        WHERE id = ANY (ARRAY(SELECT id FROM runs_delta WHERE tenant_id = %s ORDER BY id LIMIT %s))
        RETURNING packed_entries
        """,
        tenant_id,
        DELTAS_AT_ONCE,
    )
    deltas = [unpack_entries(packed) for (packed,) in taken]
    entries = Entries([e for delta in deltas for e in delta.samples], [c for delta in deltas for c in delta.counts])
    if entries.samples:
        apply_cells(_cells(tenant_id, entries.samples))
    if deltas:
        add_totals(tenant_id, entries)
    return len(taken)


def _cells(tenant_id: int, entries: list[Entry]) -> dict[Place, Cell]:
    minutes: dict[tuple[Identity, int, bool], Cell] = defaultdict(Cell)
    for entry in entries:
        cell = minutes[(entry.metric, entry.labels, entry.model), entry.minute, entry.kind == "kept"]
        cell.add(sum(entry.values), sketch_of(entry.values), -1 if entry.kind == "removed" else 1)
    series = series_ids(tenant_id, {identity for identity, _, _ in minutes})
    cells: dict[Place, Cell] = defaultdict(Cell)
    for (identity, minute, kept), cell in minutes.items():
        for step in STEPS:
            cells[series[identity], step, minute - minute % step, kept].add(cell.sum, cell.sketch)
    return cells


def series_ids(tenant_id: int, identities: set[Identity]) -> dict[Identity, int]:
    keys = {identity: _key_of(identity) for identity in identities}
    sql = "SELECT key, id FROM runs_series WHERE tenant_id = %s AND key = ANY (%s::int8[])"
    ids = dict(query(sql, tenant_id, integers(keys.values())))
    new = [_series(tenant_id, identity, key) for identity, key in keys.items() if key not in ids]
    ids.update({series.key: series.pk for series in Series.objects.bulk_create(new)})
    return {identity: ids[key] for identity, key in keys.items()}


def _key_of(identity: Identity) -> int:
    return int.from_bytes(hashlib.blake2b(packing.pack(identity), digest_size=8).digest(), signed=True)


def _series(tenant_id: int, identity: Identity, key: int) -> Series:
    metric, (agent, version, environment, tags), model = identity
    labels = {"agent": agent, "version": version, "environment": environment, "model": model, "tags": dict(tags)}
    return Series(tenant_id=tenant_id, key=key, metric=metric, **labels)


def apply_cells(cells: dict[Place, Cell]) -> None:
    stored = query(
        f"""
        DELETE FROM runs_rollup WHERE {rows_at("runs_rollup", series_id="int8", step="int", start="int8", kept="bool")}
        RETURNING series_id, step, start, kept, sum, packed_sketch
        """,
        *(integers(column) for column in zip(*cells, strict=True)),
    )
    for series_id, step, start, kept, total, packed in stored:
        cells[series_id, step, start, kept].add(total, unpack_sketch(packed))
    rows = []
    for place, cell in cells.items():
        # A bucket goes below zero when a run is withdrawn from a period that retention has already deleted.
        if sketch := {bucket: count for bucket, count in cell.sketch.items() if count > 0}:
            rows.append((*place, sum(sketch.values()), cell.sum, packing.pack(sketch)))
    copy_rows("runs_rollup", COLUMNS, rows)
