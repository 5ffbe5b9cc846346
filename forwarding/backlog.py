"""Finds the runs that are due to be forwarded, from the change feed of live readers, so the drain has no extra work.

A run is due once it has ended: until then, a later event can still name it or reveal more to redact.
"""

import time

from django.db import connection, transaction
from django.db.models import F

from forwarding.models import Forwarder
from runs.models import Change
from runs.store.changes import KEEP_SECONDS

# Exporters can send a root just ahead of its last children, and a score often follows the end.
SETTLE_SECONDS = 3
MARK_DUE = """
    INSERT INTO forwarding_forwardedrun (run_id, forwarder_id, due_at)
    SELECT run.id, forwarder.id, %(due_at)s FROM runs_run run JOIN forwarding_forwarder forwarder USING (tenant_id)
    WHERE {} = ANY(%(ids)s) AND run.status <> 'running' AND run.listed AND run.seen_at >= forwarder.since
    AND NOT EXISTS (SELECT FROM forwarding_forwardedrun sent WHERE sent.run_id = run.id AND sent.seq >= run.event_count)
    ORDER BY run.id
    ON CONFLICT (run_id) DO UPDATE SET due_at = coalesce(forwarding_forwardedrun.due_at, excluded.due_at)
"""


@transaction.atomic
def notice_changes() -> None:
    now = time.time()
    unclaimed = Forwarder.objects.select_for_update(skip_locked=True, no_key=True)
    noticed_at = dict(unclaimed.values_list("pk", "noticed_at"))
    if not noticed_at:
        return
    unread = Change.objects.filter(tenant__forwarder__in=noticed_at, pk__gt=F("tenant__forwarder__change_id"))
    changes = list(unread.order_by("pk").values_list("tenant__forwarder", "pk", "changed"))
    _mark_due("run.id", {run for _, _, changed in changes for run in changed}, now)
    # Changes are kept only briefly. After a longer pause, every run is compared with what was sent.
    _mark_due("forwarder.id", {pk for pk, at in noticed_at.items() if at < now - KEEP_SECONDS / 2}, now)
    latest = {forwarder: change_id for forwarder, change_id, _ in changes}
    Forwarder.objects.bulk_update([Forwarder(pk=pk, change_id=latest[pk]) for pk in latest], ["change_id"])
    Forwarder.objects.filter(pk__in=noticed_at, noticed_at__lt=now - KEEP_SECONDS / 8).update(noticed_at=now)


def _mark_due(column: str, ids: set[int], now: float) -> None:
    if ids:
        with connection.cursor() as cursor:
            cursor.execute(MARK_DUE.format(column), {"due_at": now + SETTLE_SECONDS, "ids": list(ids)})
