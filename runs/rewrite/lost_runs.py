"""Marking runs that have fallen silent as lost."""

import time
from collections import defaultdict
from functools import partial

from common.sql import query
from runs.derive.advance import advance
from runs.derive.replay import finish_rebuilding
from runs.models import Run, Status
from runs.rewrite.batches import FailureIsolator, in_groups
from runs.store.revision import revise
from telemetry.inbox.posts import oldest_arrivals
from tenants.models import Tenant

# A run is lost after three missed beats, with a little more for the third to have been on its way.
MISSED_BEATS = 3.2


def mark_lost(up_since: float, now: float | None = None) -> None:
    """Silence counts only since the server came up, and only up to the oldest post that is still in the inbox."""
    now = now or time.time()
    waiting = oldest_arrivals()
    rows = query(
        """
        SELECT * FROM (
            SELECT tenant_id, run.id, seen_at,
                   greatest(seen_at, %s) + least(lost_after_seconds, beat_interval * %s) AS deadline
            FROM runs_run AS run JOIN tenants_tenant AS tenant ON tenant.id = tenant_id WHERE status = 'running'
        ) AS running WHERE deadline < %s
        """,
        up_since,
        MISSED_BEATS,
        now,
    )
    silent: dict[int, list[Run]] = defaultdict(list)
    for tenant_id, run_id, seen_at, deadline in rows:
        if deadline < waiting.get(tenant_id, now):
            silent[tenant_id].append(Run(pk=run_id, seen_at=seen_at))
    isolator = FailureIsolator()
    for tenant in Tenant.objects.filter(pk__in=silent):
        for batch in in_groups(silent[tenant.pk]):
            isolator.run(partial(_mark, tenant), batch)


def _mark(tenant: Tenant, silent: list[Run]) -> int:
    """Marks the runs as lost, except any that has been heard from since `mark_lost` selected it."""
    seen_at = {run.pk: run.seen_at for run in silent}
    with revise(tenant) as revision:
        running = Run.objects.filter(pk__in=seen_at, status=Status.RUNNING)
        runs = [run for run in running if run.seen_at == seen_at[run.pk]]
        finish_rebuilding(revision, runs)
        advance(tenant, revision.observed, {run: [] for run in runs}, lost=True)
        for run in runs:
            revision.changed(run)
    return len(runs)
