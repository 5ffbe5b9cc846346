"""The retention settings page: how long content, runs and metrics are kept, holds on runs, and erasure."""

import time
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from common.errors import RequestError
from common.models import JobHealth
from privacy.erasure import erasing
from privacy.expiry import sweep
from privacy.expiry.usage import loss_under, usage_of
from privacy.holds import set_hold
from privacy.settings import change_settings
from runs.queries.links import page_url, run_url
from tenants.access import Access, tenant_page
from tenants.models import MAX_DAYS, Role, Tenant

HELD_RUNS_SHOWN = 50
# The server sweeps every few seconds.
SWEEP_OVERDUE_SECONDS = 600


def _days(label: str, help_text: str) -> forms.IntegerField:
    widget = forms.NumberInput({"placeholder": "For ever"})
    return forms.IntegerField(
        label=label, help_text=help_text, required=False, min_value=0, max_value=MAX_DAYS, widget=widget
    )


class PeriodsForm(forms.Form):
    content_days = _days("Content", "Words, prompts, tool data, user ids, comments and recordings. 0 stores none.")
    run_days = _days("Runs", "Each run, with its turns, timings and errors. Its content goes with it.")
    metric_days = _days("Metrics", "The totals and percentiles behind the charts. They outlive the runs.")

    def shortens(self, tenant: Tenant) -> bool:
        periods = ((days, getattr(tenant, name)) for name, days in self.cleaned_data.items())
        return any(new is not None and (old is None or new < old) for new, old in periods)


class CallerForm(forms.Form):
    user_id = forms.CharField(
        label="User id",
        max_length=1000,
        help_text="A phone number in any layout, an email address, another id, or the pseudonym that a run shows.",
        widget=forms.TextInput({"autocomplete": "off", "placeholder": "+1 415 555 0100"}),
    )


@tenant_page(Role.ADMIN)
def retention(request: HttpRequest, access: Access) -> HttpResponse:
    form = PeriodsForm(request.POST or None)
    if not request.POST:
        return retention_page(request, access)
    if not form.is_valid():
        return retention_page(request, access, periods=form)
    if form.shortens(access.tenant) and "confirmed" not in request.POST:
        periods = [(field, getattr(access.tenant, field.name), form.cleaned_data[field.name]) for field in form]
        loss = loss_under(access.tenant, time.time(), **form.cleaned_data)
        return render(request, "admin_pages/shorten.html", {"periods": periods, "loss": loss})
    change_settings(access, **form.cleaned_data)
    messages.success(request, "Saved.")
    return redirect(request.path)


@tenant_page(Role.ADMIN)
@require_POST
def erase_run(request: HttpRequest, access: Access) -> HttpResponse:
    try:
        erasing.erase_run(access, request.GET.get("id", ""))
        messages.success(request, "The run is erased.")
    except RequestError as error:
        messages.error(request, error.message)
    return redirect(page_url(access.tenant, "runs"))


@tenant_page(Role.ADMIN)
@require_POST
def hold_run(request: HttpRequest, access: Access) -> HttpResponse:
    run_id, on_hold = request.GET.get("id", ""), "release" not in request.POST
    back = page_url(access.tenant, "settings/retention")
    try:
        set_hold(access, run_id, on_hold)
    except RequestError as error:
        messages.error(request, error.message)
        return redirect(back)
    messages.success(request, "The run is on hold: retention skips it." if on_hold else "The hold is released.")
    return redirect(back if "from_list" in request.POST else run_url(access.tenant, run_id))


def retention_page(request: HttpRequest, access: Access, **shown: Any) -> HttpResponse:
    tenant = access.tenant
    held = tenant.runs.filter(on_hold=True).order_by("-arrived_at").only("tenant", "name", "agent", "arrived_at")
    swept_at = JobHealth.objects.filter(job=sweep.JOB).values_list("last_at", flat=True).first()
    periods = {name: getattr(tenant, name) for name in sweep.PERIODS}
    context = {
        "periods": PeriodsForm(initial=periods),
        "keeps_everything": all(days is None for days in periods.values()),
        "caller": CallerForm(),
        "usage": usage_of(tenant),
        "swept_at": swept_at,
        "sweep_is_overdue": swept_at and swept_at < time.time() - SWEEP_OVERDUE_SECONDS,
        "held": [(run, run_url(tenant, run.name)) for run in held[:HELD_RUNS_SHOWN]],
        "held_in_words": _held_in_words(held.count()),
    }
    return render(request, "admin_pages/retention.html", context | shown)


def _held_in_words(count: int) -> str:
    if count > HELD_RUNS_SHOWN:
        return f"The newest {HELD_RUNS_SHOWN} of {count:,}."
    return f"{count} run{'s' if count > 1 else ''} on hold." if count else "No run is on hold."
