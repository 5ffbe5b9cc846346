"""What an admin can do to one run: hold it, release it or erase it."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from common.errors import RequestError
from dashboard.shown import Facts, Stale, check, fact
from privacy.erasure import erasing
from privacy.erasure.finding import Found
from privacy.holds import set_hold
from runs.queries.links import page_url, run_url
from runs.store.callers import count_callers
from tenants.access import Access, tenant_page
from tenants.models import Role


def erasure_facts(name: str, callers: int) -> Facts:
    """A run's first caller is no news: the question mentions callers only if there are several."""
    return {"the run": fact(name), "the callers in it": fact(f"{max(callers, 1):,}")}


@tenant_page(Role.ADMIN)
@require_POST
def erase_run(request: HttpRequest, access: Access) -> HttpResponse:
    run_id = request.GET.get("id", "")

    def as_shown(found: Found) -> None:
        if len(runs := list(found.runs)) > 1:
            raise Stale(
                "Nothing was erased, because events that are set aside tie this run to another, which would go too. "
                "Retry them on the Ingest page, or erase the run through the API."
            )
        for run in runs:
            check(request, erasure_facts(run.name, count_callers(run)), "Nothing was erased")

    back = page_url(access.tenant, "runs")
    try:
        erasing.erase_run(access, run_id, check=as_shown)
    except erasing.OnHold:
        messages.error(request, "The run is on hold, so it was not erased. Release the hold first.")
        back = run_url(access.tenant, run_id)
    except (Stale, erasing.ChangedMeanwhile) as refusal:
        messages.error(request, str(refusal))
        back = run_url(access.tenant, run_id)
    except RequestError as error:
        messages.error(request, error.message)
    else:
        messages.success(request, "The run is erased.")
    return redirect(back)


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
