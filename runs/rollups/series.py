"""Finding the series that measurements belong to, and making those that are new."""

import hashlib

from django.db import transaction
from msgspec import json

from common.locks import Lock, hold
from common.sql import integers, query, rows_at
from runs.formats import packing
from runs.formats.records import SeriesLabels
from runs.models import Series
from tenants.models import Tenant

# A series is identified by its metric, its labels and its model.
SeriesIdentity = tuple[str, SeriesLabels, str]
COLUMNS = "tenant_id, key, metric, agent, version, environment, model, tags"
# A subquery with a limit costs one index probe per series, where NOT EXISTS may be planned as a scan of all rollups.
DELETE_EMPTY = """
    DELETE FROM runs_series series WHERE {}
    AND (SELECT step FROM runs_rollup WHERE series_id = series.id ORDER BY step LIMIT 1) IS NULL
    AND (SELECT step FROM runs_rebuiltrollup WHERE series_id = series.id ORDER BY step LIMIT 1) IS NULL
"""


def identity_of(series: Series) -> SeriesIdentity:
    return series.metric, (series.agent, series.version, series.environment, tuple(series.tags.items())), series.model


def series_ids(wanted: set[tuple[int, SeriesIdentity]]) -> dict[tuple[int, SeriesIdentity], int]:
    """Gives the id of each (tenant, identity), creating any new series. Hold those tenants' `Lock.ROLLUPS` first."""
    keys = {(tenant_id, _key_of(identity)): identity for tenant_id, identity in wanted}
    rows = query(
        f"SELECT tenant_id, key, id FROM runs_series WHERE {rows_at('runs_series', tenant_id='int8', key='int8')}",
        *map(integers, zip(*keys, strict=True)),
    )
    if new := keys.keys() - {row[:2] for row in rows}:
        rows += query(
            f"""
            INSERT INTO runs_series ({COLUMNS})
            SELECT {COLUMNS} FROM json_populate_recordset(NULL::runs_series, %s::json) RETURNING tenant_id, key, id
            """,
            json.encode([_row(*key, keys[key]) for key in sorted(new)]).decode(),
        )
    return {(tenant_id, keys[tenant_id, key]): series_id for tenant_id, key, series_id in rows}


def _key_of(identity: SeriesIdentity) -> int:
    return int.from_bytes(hashlib.blake2b(packing.pack(identity), digest_size=8).digest(), signed=True)


def _row(tenant_id: int, key: int, identity: SeriesIdentity) -> dict[str, object]:
    metric, (agent, version, environment, tags), model = identity
    labels = {"agent": agent, "version": version, "environment": environment, "model": model, "tags": dict(tags)}
    return {"tenant_id": tenant_id, "key": key, "metric": metric, **labels}


@transaction.atomic
def delete_empty_series(tenant: Tenant) -> None:
    """A series holds labels, which should not outlive its last measurement."""
    hold(Lock.ROLLUPS, tenant.pk)
    query(DELETE_EMPTY.format("tenant_id = %s"), tenant.pk)


def delete_if_empty(ids: set[int]) -> None:
    """Hold the `Lock.ROLLUPS` of these series' tenants first."""
    if ids:
        query(DELETE_EMPTY.format("id = ANY (%s::int8[])"), integers(ids))
