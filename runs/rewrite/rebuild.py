"""Deriving all of a tenant's figures again from its log, while it goes on receiving."""

from collections.abc import Iterator

from django.db.models import Max

from runs.derive.replay import finish_rebuilding
from runs.models import Rollup, Run, Words
from runs.rewrite.batches import first_batch, is_large
from runs.rewrite.optimistic import rewrite_run
from runs.rollups.merge import merge_pending
from runs.store import log
from runs.store.revision import Revision, revise
from tenants.models import Tenant


def rebuild(tenant: Tenant) -> Iterator[int]:
    """Yields how many more runs are done. If it is cut short, run it again."""
    with revise(tenant):
        merge_pending(tenant)
        Rollup.objects.filter(series__in=tenant.series.all(), kept=False).delete()
        tenant.runs.update(packed_tally=None)
        last = tenant.runs.aggregate(last=Max("pk", default=0))["last"]
    runs, after = tenant.runs.filter(pk__lte=last).order_by("pk").only("tenant", "event_count", "status"), 0
    while batch := first_batch(runs.filter(pk__gt=after)):
        if is_large(batch[0]):
            rewrite_run(tenant, batch[0], _derive_and_index)
        else:
            with revise(tenant) as revision:
                _derive_and_index(revision, *Run.objects.filter(pk__in=[run.pk for run in batch]))
        after = batch[-1].pk
        yield len(batch)
    merge_pending(tenant)


def _derive_and_index(revision: Revision, *runs: Run) -> None:
    finish_rebuilding(revision, runs)
    Words.objects.filter(run__in=runs).delete()
    for batch in log.pages(runs, log.Depth.TEXTS):
        log.index_words(revision.tenant.pk, batch)
