"""Work on stored runs that can take seconds, such as deriving a long one again, without holding up the drains."""

import logging
import time
from collections.abc import Callable
from typing import TypeVar

from django.db import transaction
from django.db.models import QuerySet

from common.locks import Lock, prefer_indexes, try_to_hold
from common.sql import query
from runs.models import Run, Status
from runs.rewrite.batches import is_large
from runs.store.revision import Revision, revise
from tenants.models import Tenant

logger = logging.getLogger(__name__)

Result = TypeVar("Result")
Work = Callable[[Revision, list[Run]], Result]

# An optimistic rewrite locks rows before the log, against the lock order, so it must never wait for a lock.
NEVER_WAIT = "SET LOCAL lock_timeout = '20ms'"
IS_IN_THE_WAY = "SELECT pid FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid))"
VERSION = "SELECT xmin::text FROM runs_run WHERE id = %s"
# An optimistic rewrite tries for the log lock every `RETRY_SECONDS`, and gives up after `TIMEOUT_SECONDS`.
RETRY_SECONDS, TIMEOUT_SECONDS = 0.002, 5


class Conflict(Exception):
    """Someone else has changed the run, or is waiting to."""


def rewrite_runs(tenant: Tenant, batch: list[Run], work: Work[Result], among: QuerySet[Run] | None = None) -> Result:
    """Calls `work` with the runs of a `first_batch`, loaded afresh, less any that were deleted or have left `among`.

    A large run that has ended is seldom touched, so it is rewritten with optimistic locking: the work goes on beside
    the drains, and commits only if nothing has changed the run. Otherwise the work is done again under the log lock.
    """
    runs = (Run.objects.all() if among is None else among).filter(pk__in=[run.pk for run in batch])
    if is_large(batch[0]) and batch[0].status != Status.RUNNING:
        try:
            return _optimistically(tenant, batch[0].pk, runs, work)
        except Conflict:
            pass
        except Exception:
            logger.exception("Rewriting a run beside the drains failed, so it is tried again with the log held")
    with revise(tenant) as revision:
        return work(revision, list(runs.all()))


@transaction.atomic
def _optimistically(tenant: Tenant, run_id: int, runs: QuerySet[Run], work: Work[Result]) -> Result:
    prefer_indexes()
    query(NEVER_WAIT)
    version, revision = query(VERSION, run_id), Revision(tenant)
    result = work(revision, list(runs.all()))
    _take_log(tenant)
    if query(VERSION, run_id) != version:
        raise Conflict
    revision.save()
    return result


def _take_log(tenant: Tenant) -> None:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not try_to_hold(Lock.LOG, [tenant.pk]):
        if query(IS_IN_THE_WAY) or time.monotonic() > deadline:
            raise Conflict
        time.sleep(RETRY_SECONDS)
