from django.contrib import messages
from django.db.models import Count, Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from common.units import MIB
from privacy.settings import change_settings
from recordings.models import Recording
from telemetry.limits import MAX_RECORDING_BYTES
from tenants.access import Access, tenant_page
from tenants.models import Role


@tenant_page(Role.ADMIN)
def recordings(request: HttpRequest, access: Access) -> HttpResponse:
    if request.method == "POST":
        allowed = request.POST.get("recordings") == "on"
        change_settings(access, recordings=allowed)
        messages.success(request, f"Recordings are {'on' if allowed else 'off'}.")
        return redirect(request.path)
    stored = Recording.objects.filter(run__tenant=access.tenant).aggregate(count=Count("size"), bytes=Sum("size"))
    context = {"stored": stored, "most_mib": MAX_RECORDING_BYTES // MIB}
    return render(request, "calls/recordings.html", context)
