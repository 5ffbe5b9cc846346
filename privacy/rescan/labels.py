"""Passing the labels of charts and Prometheus totals through the tenant's present redaction policy."""

from django.db import transaction

from common.locks import Lock, hold
from runs.models import Series
from runs.rollups.families import FAMILIES
from runs.rollups.merge import Cell, apply_cells, merge_pending
from runs.rollups.series import SeriesIdentity, delete_empty_series, series_ids
from runs.rollups.sketch import unpack_sketch
from telemetry.redaction import Redactor
from tenants.models import Tenant


def rescan_labels(tenant: Tenant, redactor: Redactor) -> None:
    """Moves the measurements of deleted runs to redacted labels. Stored runs have already moved their own."""
    merge_pending(tenant)
    for series in tenant.series.all():
        if identity := _redacted_identity(redactor, series):
            _move_kept(series, identity)
    delete_empty_series(tenant)
    with transaction.atomic():
        hold(Lock.ROLLUPS, tenant.pk)
        for total in tenant.totals.filter(family__in=FAMILIES):
            labels = dict(zip(FAMILIES[total.family].labels, total.labels, strict=False))
            # The total is deleted, since merging it into another counter would look like a burst of traffic.
            if redactor.scan(labels).fields != labels:
                total.delete()


def _redacted_identity(redactor: Redactor, series: Series) -> SeriesIdentity | None:
    labels = {name: getattr(series, name) for name in ("agent", "version", "environment", "model", "tags")}
    score = series.metric.removeprefix("score.") if series.metric.startswith("score.") else ""
    scan = redactor.scan(fields := labels | {"text": score})
    if scan.fields is fields:
        return None
    new = scan.restate
    tags = tuple((new(name), new(value)) for name, value in series.tags.items())
    metric = f"score.{new(score)}" if score else series.metric
    return metric, (new(series.agent), new(series.version), new(series.environment), tags), new(series.model)


@transaction.atomic
def _move_kept(series: Series, identity: SeriesIdentity) -> None:
    hold(Lock.ROLLUPS, series.tenant_id)
    kept = series.rollups.filter(kept=True)
    if rows := list(kept.values_list("step", "start", "sum", "packed_sketch")):
        kept.delete()
        to = series_ids({(series.tenant_id, identity)})[series.tenant_id, identity]
        cells = {(to, step, start, True): Cell(total, unpack_sketch(packed)) for step, start, total, packed in rows}
        apply_cells(cells)
