"""Tombstones, which keep an erased run from coming back when its sender retries."""

import time

from common.units import DAY
from privacy.erasure.finding import Caller
from privacy.models import Erasure
from runs.models import ErasedCaller, Run, RunCaller, RunName
from runs.rewrite.deleting import delete_runs, turn_ids_into_tombstones
from runs.store.callers import shared_among
from runs.store.revision import Revision, revise
from tenants.models import Tenant

# This is far longer than any sender retries. The id is then free again, which matters when ids are reused, as they are
# for a room named after a phone number.
TOMBSTONE_SECONDS = 30 * DAY


def delete_with_tombstones(revision: Revision, runs: list[Run]) -> int:
    """Nobody may use these runs' ids again until the tombstones expire."""
    keys = turn_ids_into_tombstones(runs)
    Erasure.objects.create(tenant=revision.tenant, at=time.time(), keys=keys)
    ErasedCaller.objects.filter(tenant=revision.tenant, name_key__in=keys).delete()
    return delete_runs(revision, runs)


def delete_callers_runs(caller: Caller, revision: Revision, runs: list[Run]) -> int:
    """Other callers may use these runs' ids again, except an id that holds this caller's own number or address."""
    tenant, now = revision.tenant, time.time()
    shared = set(shared_among(runs))
    keys = {run.pk: set(caller.keys) for run in runs}
    for run_id, alias in RunCaller.objects.filter(run__in=runs).exclude(run__in=shared).values_list("run", "key"):
        keys[run_id].add(alias)
    traces = RunCaller.objects.filter(run__in=runs).values("trace")
    names = RunName.objects.filter(run__in=runs).exclude(run__in=caller.named_runs).exclude(key__in=traces)
    names_before = dict(names.values_list("key", "run"))
    earlier = list(ErasedCaller.objects.filter(tenant=tenant, name_key__in=names_before))
    deleted = delete_with_tombstones(revision, runs)
    erased = [
        ErasedCaller(tenant=tenant, name_key=name, caller_key=key, erased_at=now, was_shared=run_id in shared)
        for name, run_id in names_before.items()
        for key in keys[run_id]
    ]
    ErasedCaller.objects.bulk_create(erased + earlier, ignore_conflicts=True)
    return deleted


def add_tombstones(tenant: Tenant, keys: set[int]) -> None:
    """Adds tombstones for the keyed hashes of ids that do not lead to a run yet."""
    if keys:
        with revise(tenant):
            RunName.objects.bulk_create([RunName(tenant=tenant, key=key) for key in keys], ignore_conflicts=True)
            Erasure.objects.create(tenant=tenant, at=time.time(), keys=list(keys))


def expire_tombstones(now: float) -> None:
    ErasedCaller.objects.filter(erased_at__lt=now - TOMBSTONE_SECONDS).delete()
    for erasure in Erasure.objects.filter(at__lt=now - TOMBSTONE_SECONDS).select_related("tenant").order_by("at"):
        with revise(erasure.tenant):
            tombstones = RunName.objects.filter(tenant=erasure.tenant, run=None)
            # Drains add tombstones for the later traces of erased runs. Those are deleted with the tenant's last
            # erasure.
            if erasure.tenant.erasures.exclude(pk=erasure.pk).exists():
                tombstones = tombstones.filter(key__in=erasure.keys)
            if erasure.delete()[0]:
                tombstones.delete()
