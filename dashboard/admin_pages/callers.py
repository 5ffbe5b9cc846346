"""Finding one caller, to read all that is held about them or to erase it.

Every step is a POST, which keeps the caller's id out of the browser's history and a proxy's log.
"""

from collections.abc import Callable
from functools import wraps
from typing import NamedTuple, get_args

from django.contrib import messages
from django.db.models import Max, Min
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_POST
from msgspec import json

from common.errors import RequestError
from dashboard.admin_pages.retention import CallerForm, retention_page
from dashboard.shown import Facts, Stale, check, counted, fact
from privacy.access_requests import report_on_caller
from privacy.erasure import erasing
from privacy.erasure.finding import Caller, find_caller
from privacy.erasure.unstored import catch_up
from tenants.access import Access, tenant_page
from tenants.models import Role

HELD_CHOICES: dict[str | None, erasing.Held] = {choice: choice for choice in get_args(erasing.Held)}


class Extent(NamedTuple):
    """What erasing a caller would reach. It counts no events, so that a call in progress can be erased."""

    runs: set[int]
    held: set[int]
    others: set[int]
    shared: set[int]
    set_aside: bool


def caller_page(view: Callable[[HttpRequest, Access, str], HttpResponse]) -> Callable[..., HttpResponseBase]:
    """Gives the view the posted user id. A refusal is shown beside the box in which that was typed."""

    @wraps(view)
    def page(request: HttpRequest, access: Access) -> HttpResponse:
        form = CallerForm(request.POST)
        try:
            if form.is_valid():
                return view(request, access, form.cleaned_data["user_id"])
        except RequestError as error:
            form.add_error("user_id", error.message)
        return retention_page(request, access, caller=form)

    return tenant_page(Role.ADMIN)(require_POST(page))


@caller_page
def erase_caller(request: HttpRequest, access: Access, user_id: str) -> HttpResponse:
    if "confirmed" not in request.POST:
        return _confirmation(request, access, user_id)
    held = HELD_CHOICES.get(request.POST.get("held"), "refuse")

    def as_shown(caller: Caller) -> None:
        check(request, _facts_of(_extent_of(caller)), "Nothing was erased")

    try:
        erased = erasing.erase_caller(access, user_id, held, as_shown)["erased_runs"]
    except (Stale, erasing.ChangedMeanwhile) as refusal:
        return _confirmation(request, access, user_id, str(refusal))
    except erasing.OnHold as refusal:
        return _confirmation(request, access, user_id, refusal.what_happened)
    kept = " Those on hold are kept." if held == "keep" else ""
    messages.success(request, f"Erased {erased:,} run{pluralize(erased)} of that caller.{kept}")
    return redirect("settings-retention", tenant=access.tenant.slug)


def _confirmation(request: HttpRequest, access: Access, user_id: str, refusal: str = "") -> HttpResponse:
    is_complete = catch_up(access.tenant)
    caller = find_caller(access.tenant, user_id)
    extent = _extent_of(caller)
    if is_complete and not (extent.runs or extent.set_aside):
        raise RequestError("No run has that user id.")
    if refusal:
        messages.error(request, refusal)
    context = {
        **{name: len(getattr(extent, name)) for name in ("runs", "held", "others", "shared")},
        **caller.found.runs.aggregate(first=Min("created_at"), last=Max("created_at")),
        "user_id": user_id,
        "set_aside": extent.set_aside,
        "is_complete": is_complete,
        "facts": _facts_of(extent),
    }
    return render(request, "admin_pages/caller.html", context)


def _extent_of(caller: Caller) -> Extent:
    on_hold = dict(caller.found.runs.values_list("pk", "on_hold"))
    others = list(caller.others.values_list("shown_key", "run").distinct())
    return Extent(
        runs=set(on_hold),
        held={run for run, is_held in on_hold.items() if is_held},
        others={key for key, _ in others},
        shared={run for _, run in others},
        set_aside=caller.found.has_set_aside,
    )


def _facts_of(extent: Extent) -> Facts:
    return {
        "the runs found": counted(extent.runs),
        "the runs on hold": counted(extent.held),
        "the other callers": counted(extent.others),
        "the shared runs": counted(extent.shared),
        "the events that are set aside": fact("some" if extent.set_aside else "none"),
    }


@caller_page
def caller_report(request: HttpRequest, access: Access, user_id: str) -> HttpResponse:
    report = report_on_caller(access, user_id)
    if request.POST.get("format") != "json":
        return render(request, "admin_pages/caller_report.html", {"report": report})
    headers = {"Content-Disposition": content_disposition_header(True, "caller.json")}
    return HttpResponse(json.format(json.encode(report)), "application/json", headers=headers)
