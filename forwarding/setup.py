"""Turning a tenant's forwarding on and off, and how it is doing."""

import re
import time
from collections.abc import Mapping
from typing import TypedDict

import httpx
import msgspec
from django.core.exceptions import ValidationError
from django.db import transaction

from common.outbound import origin_of, validate_url
from forwarding.models import Forwarder
from forwarding.sender import headers_of
from tenants import audit
from tenants.access import Access
from tenants.models import Tenant
from tenants.vault import seal_text, unseal_text

MAX_HEADERS = 20
HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]{1,100}", re.ASCII)
HEADER_VALUE = re.compile(r"[ -~]{1,4000}")
# These describe the request itself.
RESERVED_HEADERS = re.compile(r"host|connection|upgrade|expect|te|(content|transfer|proxy)-.*", re.IGNORECASE)


class ForwardingStatus(TypedDict):
    enabled: bool
    # The scheme, host and port. The rest may be a secret.
    origin: str | None
    header_names: list[str]
    waiting_runs: int
    spans_sent: int
    spans_rejected: int
    last_sent_at: float | None
    failing: bool
    last_error: str | None
    last_error_at: float | None
    retry_at: float | None


def status_of(tenant: Tenant) -> ForwardingStatus:
    found = Forwarder.objects.filter(tenant=tenant).first()
    forwarder = found or Forwarder()
    return {
        "enabled": found is not None,
        "origin": origin_of(unseal_text(found.sealed_endpoint)) if found else None,
        "header_names": list(headers_of(forwarder)),
        "waiting_runs": found.runs.exclude(due_at=None).count() if found else 0,
        "spans_sent": forwarder.spans_sent,
        "spans_rejected": forwarder.spans_rejected,
        "last_sent_at": forwarder.last_sent_at,
        "failing": forwarder.failures > 0,
        "last_error": forwarder.last_error,
        "last_error_at": forwarder.last_error_at,
        "retry_at": forwarder.due_at if forwarder.failures else None,
    }


def start_forwarding(by: Access, endpoint: str, headers: Mapping[str, str] | None) -> None:
    """With no `headers` the earlier ones stay, unless the host changes: they are that host's credentials."""
    try:
        validate_url(endpoint := endpoint.strip())
    except ValidationError as error:
        raise ValidationError({"endpoint": error.messages}) from None
    url, origin = httpx.URL(endpoint), origin_of(endpoint)
    fields = {"sealed_endpoint": seal_text(str(url.copy_with(path="/v1/traces")) if url.path == "/" else endpoint)}
    if headers is not None or origin != status_of(by.tenant)["origin"]:
        fields["sealed_headers"] = seal_text(msgspec.json.encode(_checked(headers or {})).decode())
    with transaction.atomic():
        Forwarder.objects.update_or_create(
            tenant=by.tenant,
            defaults={**fields, "failures": 0, "due_at": 0},
            create_defaults={**fields, "since": time.time()},
        )
        audit.record(by, "forwarding.changed", origin=origin)


@transaction.atomic
def stop_forwarding(by: Access) -> None:
    # The lock keeps runs from being queued while the queue is deleted.
    if forwarder := Forwarder.objects.select_for_update().filter(tenant=by.tenant).first():
        forwarder.delete()
        audit.record(by, "forwarding.stopped")


def _checked(headers: Mapping[str, str]) -> dict[str, str]:
    tidy = {name.strip(): value.strip() for name, value in headers.items()}
    if len(tidy) > MAX_HEADERS:
        raise ValidationError({"headers": f"Give at most {MAX_HEADERS} headers."})
    for name, value in tidy.items():
        if not HEADER_NAME.fullmatch(name):
            raise ValidationError({"headers": "A header's name is letters, digits and hyphens."})
        if RESERVED_HEADERS.fullmatch(name):
            raise ValidationError({"headers": f"Turnlight sets {name} itself."})
        if not HEADER_VALUE.fullmatch(value):
            raise ValidationError({"headers": f"The value of {name} must be one line of ASCII."})
    return tidy
