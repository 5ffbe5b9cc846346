"""Taking labels off the measurements of deleted runs. Stored runs move their own measurements."""

from collections.abc import Callable

from django.db import transaction

from common.locks import Lock, hold
from runs.derive.score_labels import charted_name
from runs.models import Series
from runs.rollups.merge import Cell, apply_cells, merge_pending
from runs.rollups.series import SeriesIdentity, delete_empty_series, identity_of, series_ids
from runs.rollups.sketch import unpack_sketch
from tenants.models import Tenant


def relabel_kept(tenant: Tenant, relabel: Callable[[Series], SeriesIdentity] = identity_of) -> None:
    """Moves `kept` rollups to the series that `relabel` gives, and deletes the series that have no measurement.

    A score's free text, which earlier releases charted, is always taken off.
    """
    merge_pending(tenant)
    for series in tenant.series.iterator():
        metric, labels, model = relabel(series)
        if (identity := (charted_name(metric), labels, model)) != identity_of(series):
            _move_kept(series, identity)
    delete_empty_series(tenant)


@transaction.atomic
def _move_kept(series: Series, identity: SeriesIdentity) -> None:
    hold(Lock.ROLLUPS, series.tenant_id)
    kept = series.rollups.filter(kept=True)
    if rows := list(kept.values_list("step", "start", "sum", "packed_sketch")):
        kept.delete()
        to = series_ids({(series.tenant_id, identity)})[series.tenant_id, identity]
        cells = {(to, step, start, True): Cell(total, unpack_sketch(packed)) for step, start, total, packed in rows}
        apply_cells(cells)
