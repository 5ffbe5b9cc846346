"""What expires after a fixed time, whatever a tenant's periods are."""

import logging
from itertools import groupby
from operator import itemgetter

from django.contrib.sessions.backends.db import SessionStore

from common.models import JobHealth
from common.units import DAY
from privacy.models import Erasure
from recordings.files import delete_orphans
from runs.models import Run, RunName
from runs.pipeline.memory import recall_unless_damaged, remember
from runs.rewrite.batches import in_groups
from runs.store.relations import relations, rows_where
from runs.store.revision import revise
from telemetry.models import SetAside
from tenants.models import Tenant

logger = logging.getLogger(__name__)

JOB = "tidying"
SET_ASIDE_SECONDS = 7 * DAY
# As long as a set-aside batch can be retried, its run remembers what to redact from it.
DIALOGUE_SECONDS = SET_ASIDE_SECONDS
# Far longer than any sender retries. After it the id is free again, as a room named after a phone number needs.
TOMBSTONE_SECONDS = 30 * DAY


def last_tidied_at() -> float:
    return JobHealth.objects.filter(job=JOB).values_list("last_at", flat=True).first() or 0


def expire_set_aside(now: float) -> int:
    return SetAside.objects.filter(arrived_at__lt=now - SET_ASIDE_SECONDS).delete()[0]


def tidy(now: float) -> None:
    """This reads the whole table of runs once."""
    _forget_dialogues(last_tidied_at() - DIALOGUE_SECONDS, now - DIALOGUE_SECONDS)
    _expire_tombstones(now - TOMBSTONE_SECONDS)
    for relation in relations("holds_content"):
        rows_where(relation, content_expired=True, on_hold=False).delete()
    _delete_orphaned_recordings()
    SessionStore.clear_expired()
    JobHealth.objects.update_or_create(job=JOB, defaults={"last_at": now, "since": now})


def _delete_orphaned_recordings() -> None:
    for tenant in Tenant.objects.iterator():
        try:
            delete_orphans(tenant)
        except Exception:
            # Each tenant would wait out the same dead bucket. The next tidying tries again.
            logger.exception("Looking for recordings that have no run failed")
            return


def _forget_dialogues(since: float, until: float) -> None:
    """Their memory holds, encrypted, the very values that were redacted."""
    silent = Run.objects.filter(seen_at__gte=since, seen_at__lt=until, sealed_memory__isnull=False)
    for tenant_id, rows in groupby(silent.order_by("tenant").values_list("tenant", "pk"), itemgetter(0)):
        tenant = Tenant.objects.get(pk=tenant_id)
        for ids in in_groups([pk for _, pk in rows]):
            with revise(tenant):
                runs = silent.filter(pk__in=ids).only("sealed_memory")
                Run.objects.bulk_update([run for run in runs if _forget(run)], ["sealed_memory"])


def _forget(run: Run) -> bool:
    memory = recall_unless_damaged(run)
    had_dialogue, memory.dialogue = bool(memory.dialogue), b""
    remember(run, memory)
    return had_dialogue or run.sealed_memory is None


def _expire_tombstones(before: float) -> None:
    for erasure in Erasure.objects.filter(at__lt=before).select_related("tenant").order_by("at"):
        with revise(erasure.tenant):
            tombstones = RunName.objects.filter(tenant=erasure.tenant, run=None)
            # Drains add tombstones for the later traces of erased runs. Those go with the tenant's last erasure.
            if erasure.tenant.erasures.exclude(pk=erasure.pk).exists():
                tombstones = tombstones.filter(key__in=erasure.keys)
            if erasure.delete()[0]:
                tombstones.delete()
