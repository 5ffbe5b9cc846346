"""Marking runs that have fallen silent as lost."""

import time
from collections import defaultdict

from common.sql import query
from runs.derive.advance import advance
from runs.derive.replay import finish_rebuilding
from runs.models import Run, Status
from runs.store.revision import revise
from telemetry.inbox.posts import oldest_arrivals
from tenants.models import Tenant

# Three missed beats, and a little for the third to have been on its way.
MISSED_BEATS = 3.2
RUNS_AT_ONCE = 500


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
    silent: dict[int, dict[int, float]] = defaultdict(dict)
    for tenant_id, run_id, seen_at, deadline in rows:
        if deadline < waiting.get(tenant_id, now):
            silent[tenant_id][run_id] = seen_at
    for tenant in Tenant.objects.filter(pk__in=silent):
        ids = list(silent[tenant.pk])
        for start in range(0, len(ids), RUNS_AT_ONCE):
            _mark(tenant, ids[start : start + RUNS_AT_ONCE], silent[tenant.pk])


def _mark(tenant: Tenant, ids: list[int], seen_at: dict[int, float]) -> None:
    with revise(tenant) as revision:
        runs = [run for run in Run.objects.filter(pk__in=ids, status=Status.RUNNING) if run.seen_at == seen_at[run.pk]]
        finish_rebuilding(revision, runs)
        advance(tenant, revision.observed, {run: [] for run in runs}, lost=True)
        for run in runs:
            revision.changed(run)
