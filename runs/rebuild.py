"""Deriving all of a tenant's figures again from its log, while it goes on receiving."""

from collections.abc import Iterator

from runs import log
from runs.derive.replay import finish_rebuilding
from runs.models import Rollup, Run, Words
from runs.retention.metrics import merge_pending
from runs.revision import revise
from tenants.models import Tenant

RUNS_AT_ONCE = 100


def rebuild(tenant: Tenant) -> Iterator[int]:
    """Yields how many more runs are done. If it is cut short, run it again."""
    with revise(tenant):
        merge_pending(tenant)
        Rollup.objects.filter(series__in=tenant.series.all(), kept=False).delete()
        tenant.runs.update(packed_tally=None)
        ids = list(tenant.runs.order_by("pk").values_list("pk", flat=True))
    for start in range(0, len(ids), RUNS_AT_ONCE):
        with revise(tenant) as revision:
            runs = list(Run.objects.filter(pk__in=ids[start : start + RUNS_AT_ONCE]))
            finish_rebuilding(revision, runs)
            Words.objects.filter(run__in=runs).delete()
            for batch in log.pages(runs, log.Depth.TEXTS):
                log.index_words(tenant.pk, batch)
        yield len(runs)
    merge_pending(tenant)
