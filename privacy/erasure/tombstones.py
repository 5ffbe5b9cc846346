"""Tombstones, which keep an erased run from coming back when its sender retries."""

import time

from common.units import DAY
from privacy.models import Erasure
from runs.models import Run, RunName
from runs.rewrite.deleting import delete_runs, turn_ids_into_tombstones
from runs.store.revision import Revision, revise
from tenants.models import Tenant

# This is far longer than any sender retries. The id is then free again, which matters when ids are reused, as they are
# for a room named after a phone number.
TOMBSTONE_SECONDS = 30 * DAY


def delete_with_tombstones(revision: Revision, runs: list[Run]) -> int:
    Erasure.objects.create(tenant=revision.tenant, at=time.time(), keys=turn_ids_into_tombstones(runs))
    return delete_runs(revision, runs)


def add_tombstones(tenant: Tenant, keys: set[int]) -> None:
    """Adds tombstones for the keyed hashes of ids that do not lead to a run yet."""
    if keys:
        with revise(tenant):
            RunName.objects.bulk_create([RunName(tenant=tenant, key=key) for key in keys], ignore_conflicts=True)
            Erasure.objects.create(tenant=tenant, at=time.time(), keys=list(keys))


def expire_tombstones(now: float) -> None:
    for erasure in Erasure.objects.filter(at__lt=now - TOMBSTONE_SECONDS).select_related("tenant").order_by("at"):
        with revise(erasure.tenant):
            tombstones = RunName.objects.filter(tenant=erasure.tenant, run=None)
            # Drains add tombstones for the later traces of erased runs. Those are deleted with the tenant's last
            # erasure.
            if erasure.tenant.erasures.exclude(pk=erasure.pk).exists():
                tombstones = tombstones.filter(key__in=erasure.keys)
            if erasure.delete()[0]:
                tombstones.delete()
