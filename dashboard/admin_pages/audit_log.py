from django import forms
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from runs.models import RunName
from tenants import audit
from tenants.access import Access, tenant_page
from tenants.models import AuditEntry, Role, Tenant

PAGE_SIZE = 50


class Filters(forms.Form):
    q = forms.CharField(required=False, max_length=1000)
    before = forms.IntegerField(required=False)


@tenant_page(Role.ADMIN)
@require_safe
def audit_log(request: HttpRequest, access: Access) -> HttpResponse:
    filters = Filters(request.GET)
    entries = list(_matching(access.tenant, **filters.cleaned_data)[: PAGE_SIZE + 1]) if filters.is_valid() else []
    page = entries[:PAGE_SIZE]
    names = _run_names(access.tenant, page)
    rows = [
        {
            "entry": entry,
            "what": entry.action.replace(".", " ").replace("_", " ").capitalize(),
            "details": [(name, _shown(name, value, names)) for name, value in entry.details.items() if value != ""],
        }
        for entry in page
    ]
    older = page[-1].pk if len(entries) > PAGE_SIZE else None
    return render(request, "admin_pages/audit_log.html", {"rows": rows, "older": older})


def _matching(tenant: Tenant, q: str, before: int | None) -> QuerySet[AuditEntry]:
    entries = tenant.audit_entries.order_by("-at", "-id")
    if before and (last := entries.filter(pk=before).first()):
        entries = entries.filter(at__lte=last.at).exclude(at=last.at, pk__gte=last.pk)
    if q:
        reference = audit.reference(tenant, q)
        about = Q(details__run_id=reference) | Q(details__user_id=reference) | Q(details__member=q.lower())
        entries = entries.filter(about | Q(actor__icontains=q) | Q(action__iregex=_action_pattern(q)))
    return entries


def _action_pattern(words: str) -> str:
    """Matches an action by the words shown for it."""
    return "".join(letter if letter.isalnum() else "[._]" for letter in words)


def _run_names(tenant: Tenant, entries: list[AuditEntry]) -> dict[int, str]:
    """An entry holds only a hash, so it names its run only for as long as the run is stored."""
    hashes = [audit.hash_in(reference) for entry in entries if (reference := entry.details.get("run_id"))]
    return dict(
        RunName.objects.filter(tenant=tenant, key__in=hashes, run__isnull=False).values_list("key", "run__name")
    )


def _shown(name: str, value: object, run_names: dict[int, str]) -> str:
    if name == "run_id" and isinstance(value, str):
        return run_names.get(audit.hash_in(value), f"no longer stored ({value[:8]})")
    if isinstance(value, list):
        return ", ".join(map(str, value)) or "none"
    return "none" if value is None else str(value)
