"""Deleting runs of any size without keeping the tenant's drains waiting."""

import time
from operator import attrgetter

from django.db import transaction
from django.db.models import QuerySet

from privacy.models import Erasure
from runs.derive.replay import finish_rebuilding, withdraw
from runs.models import Block, EventKey, Run, RunName, Turn, Words
from runs.rewrite.batches import first_batch, is_large
from runs.rewrite.deleting import remove_runs
from runs.store.ledger import Ledger
from runs.store.relations import relations, rows_where
from runs.store.revision import Revision, revise
from tenants.models import Leftover, Tenant

# Nothing reaches these but through their run, so they can be deleted after it.
LARGE_TABLES = (Block, EventKey, Turn, Words)
_figures_of = attrgetter("event_count", "generation", "status", "packed_tally")


def delete_some(tenant: Tenant, runs: QuerySet[Run], *, tombstones: bool) -> int:
    """Delete a batch of these runs, and return how many. 0 means that none is left."""
    while batch := first_batch(runs):
        # Asked again under the lock: a hold, or another sweep, may have come first.
        still = runs.filter(pk__in=[run.pk for run in batch])
        if is_large(batch[0]):
            deleted = _delete_large(tenant, batch[0], still, tombstones)
        else:
            deleted = _delete_small(tenant, still, tombstones)
        if deleted:
            return deleted
    return 0


def _delete_small(tenant: Tenant, still: QuerySet[Run], tombstones: bool) -> int:
    with revise(tenant) as revision:
        runs = list(still)
        if tombstones:
            _bury(tenant, runs)
        remove_runs(revision, runs, tombstones=False)
    return len(runs)


def _delete_large(tenant: Tenant, seen: Run, still: QuerySet[Run], tombstones: bool) -> int:
    """Its log is read before the lock is taken, and deleted after it is released."""
    measured = Ledger(adds="restored")
    withdraw(measured, [seen], ("removed", "kept"))
    with revise(tenant) as revision:
        if (run := still.first()) is None:
            return 0
        if run.packed_tally is not None and _figures_of(run) == _figures_of(seen):
            revision.corrected = measured
        else:
            finish_rebuilding(revision, [run])
            withdraw(revision.corrected, [run], ("removed", "kept"))
        if tombstones:
            _bury(tenant, [run])
        _detach(revision, run)
    clear_leftovers()
    return 1


def _detach(revision: Revision, run: Run) -> None:
    for relation in relations():
        if relation.related_model not in LARGE_TABLES:
            rows_where(relation, pk=run.pk).delete()
    Leftover.objects.create(run_id=run.pk)
    Run.objects.filter(pk=run.pk).delete()
    revision.removed(run)


def clear_leftovers() -> None:
    for run_id in Leftover.objects.values_list("run_id", flat=True):
        with transaction.atomic():
            # Whoever deletes this row does the work, and anyone else waits here until it is done.
            if Leftover.objects.filter(run_id=run_id).delete()[0]:
                for model in LARGE_TABLES:
                    model._default_manager.filter(run_id=run_id).delete()


def _bury(tenant: Tenant, runs: list[Run]) -> None:
    names = RunName.objects.filter(run__in=runs)
    Erasure.objects.create(tenant=tenant, at=time.time(), keys=list(names.values_list("key", flat=True)))
    names.update(run=None)


def add_tombstones(tenant: Tenant, keys: set[int]) -> None:
    """For ids that lead to no run yet."""
    if keys:
        with revise(tenant):
            RunName.objects.bulk_create([RunName(tenant=tenant, key=key) for key in keys], ignore_conflicts=True)
            Erasure.objects.create(tenant=tenant, at=time.time(), keys=list(keys))
