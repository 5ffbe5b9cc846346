"""Faults of the system, which stop a tenant's drains. Its posts stay in the inbox, and are retried with back-off."""

import time

from django.db.models import Exists, OuterRef, QuerySet

from common.sql import query
from telemetry.models import DrainFault, Post


def current_faults() -> QuerySet[DrainFault]:
    return DrainFault.objects.filter(Exists(Post.objects.filter(pk=OuterRef("post_id"))))


def is_backing_off(tenant_id: int) -> bool:
    return bool(
        query("SELECT 1 FROM telemetry_drainfault WHERE tenant_id = %s AND retry_at > %s", tenant_id, time.time())
    )


def record_fault(tenant_id: int, error: BaseException) -> bool:
    """Records the fault, and returns whether it is new: False if the previous attempt failed with the same error."""
    post_id = Post.objects.filter(tenant=tenant_id).order_by("pk").values_list("pk", flat=True).first()
    if post_id is None:
        return True
    fault = current_faults().filter(tenant=tenant_id).first() or DrainFault(tenant_id=tenant_id)
    fault.post_id = post_id
    return fault.save_attempt(error)
