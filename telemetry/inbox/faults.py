"""Faults of the system, which stop a tenant's drains. Its posts stay in the inbox, and are retried with back-off."""

import time

from django.db.models import Exists, OuterRef, QuerySet

from common.sql import query
from telemetry.models import DrainFault, Post

# The pause doubles with each attempt, from the first of these to the second.
FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 1, 15


def current_faults() -> QuerySet[DrainFault]:
    return DrainFault.objects.filter(Exists(Post.objects.filter(pk=OuterRef("post_id"))))


def is_backing_off(tenant_id: int) -> bool:
    return bool(
        query("SELECT 1 FROM telemetry_drainfault WHERE tenant_id = %s AND retry_at > %s", tenant_id, time.time())
    )


def record_fault(tenant_id: int, error: BaseException) -> bool:
    """Records the fault, and returns whether it is new: False if the previous attempt failed with the same error."""
    now, kind = time.time(), type(error.__cause__ or error).__name__
    post_id = Post.objects.filter(tenant=tenant_id).order_by("pk").values_list("pk", flat=True).first()
    if post_id is None:
        return True
    fault = current_faults().filter(tenant=tenant_id).first() or DrainFault(tenant_id, since=now, attempts=0)
    is_news = fault.error != kind
    fault.retry_at = now + min(FIRST_PAUSE_SECONDS * 2 ** min(fault.attempts, 16), LONGEST_PAUSE_SECONDS)
    fault.post_id, fault.error, fault.attempts = post_id, kind, fault.attempts + 1
    fault.save()
    return is_news
