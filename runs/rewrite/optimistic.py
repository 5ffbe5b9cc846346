"""Work on one run that can take seconds, such as deriving a long one again, without holding up its tenant's drains."""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from django.db import transaction

from common.locks import Lock, hold, prefer_indexes
from common.sql import query
from runs.models import Run, Status
from runs.rewrite.batches import is_large
from runs.store.revision import Revision, revise
from tenants.models import Tenant

Result = TypeVar("Result")
Work = Callable[[Revision, Run], Result]

# Under Postgres's deadlock_timeout. Whoever comes to wait for this work's rows is then never the one to fail.
GIVE_UP_AFTER = "SET LOCAL lock_timeout = '900ms'"
IS_IN_THE_WAY = "SELECT pid FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid))"
VERSION = "SELECT xmin::text FROM runs_run WHERE id = %s"


class Overtaken(Exception):
    pass


def rewrite_run(tenant: Tenant, seen: Run, work: Work[Result]) -> Result | None:
    """`work` gets the run as it now is, and may be called twice. None if the run has gone.

    A large run that has ended is seldom touched, so the work is first tried without the tenant's log. If anything
    changes the run meanwhile, that is undone, and it is done again with the log held.
    """
    if is_large(seen) and seen.status != Status.RUNNING:
        # Reading a run while it changes can go wrong in any way. A fault of the work's own will come again below.
        with suppress(Exception):
            return _holding_last(tenant, seen.pk, work)
    with revise(tenant) as revision:
        run = Run.objects.filter(pk=seen.pk).first()
        return None if run is None else work(revision, run)


@transaction.atomic
def _holding_last(tenant: Tenant, run_id: int, work: Work[Result]) -> Result:
    prefer_indexes()
    version, revision = query(VERSION, run_id), Revision(tenant)
    result = work(revision, Run.objects.get(pk=run_id))
    if query(IS_IN_THE_WAY):
        raise Overtaken
    query(GIVE_UP_AFTER)
    hold(Lock.LOG, tenant.pk)
    if query(VERSION, run_id) != version:
        raise Overtaken
    revision.save()
    return result
