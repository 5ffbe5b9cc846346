"""The Live page, which shows the runs in progress, the most urgent first."""

from collections import Counter
from collections.abc import Iterable

from django.http import HttpRequest, HttpResponse

from dashboard.formats import row_key
from dashboard.geometry import BAD_WAIT_MS
from dashboard.pages.common import console_page, select, show
from dashboard.pages.home import LAST_TENANT_COOKIE
from runs.queries.agents import agents_seen
from runs.queries.filters import RunQuery, filter_runs
from runs.queries.ingest import drain_fault_of, merge_fault_of
from runs.queries.live import LiveQuery, active_runs, live_tiles
from runs.queries.summaries import RunSummary, load_runs, summary_of
from tenants.access import Access

ACTIVE_ROWS = 50
FINISHED_ROWS = 8
WINDOWS = {"900": "15m", "3600": "1h", "21600": "6h", "86400": "24h"}


@console_page
def live_page(request: HttpRequest, access: Access) -> HttpResponse:
    query = LiveQuery.parse(request.GET)
    tiles, seen = live_tiles(access, query), agents_seen(access)
    filters = {name: value for name in ("agent", "environment") if (value := getattr(query, name))}
    active = _summaries(access, active_runs(access).filter(**filters).values_list("id", flat=True))
    active.sort(key=lambda run: (*_urgency(run, tiles["now"]), run["created_at"]), reverse=True)
    runs = filter_runs(access, RunQuery(agent=query.agent, environment=query.environment))
    finished = runs.where(("status <> 'running'",)).first(FINISHED_ROWS)
    context = {
        "tiles": tiles,
        "drain_fault": drain_fault_of(access),
        "merge_fault": merge_fault_of(access),
        "windows": WINDOWS.items(),
        "window": str(query.window_seconds),
        "selects": [
            select(request, "agent", "All agents", (own["agent"] for own in seen["agents"])),
            select(request, "environment", "All environments", seen["environments"]),
        ],
        "active": [(run, any(_urgency(run, tiles["now"]))) for run in _rows(active, request.headers.get("X-Rows"))],
        "active_count": len(active),
        "troubled_count": sum(any(_urgency(run, tiles["now"])) for run in active),
        "waiting": sorted(Counter(run["waiting"]["stage"] for run in active if run["waiting"]).items()),
        "finished": _summaries(access, (pk for _, pk in finished)),
        "is_empty": not (active or finished or filters),
        "asks_retention": access.is_admin and _keeps_everything(access),
    }
    response = show(request, access, "live", context)
    response.set_cookie(
        LAST_TENANT_COOKIE, access.tenant.slug, httponly=True, samesite="Lax", secure=request.is_secure()
    )
    return response


def _summaries(access: Access, pks: Iterable[int]) -> list[RunSummary]:
    return [summary_of(access, run) for run in load_runs(access.tenant, list(pks)).values()]


def _urgency(run: RunSummary, now: float) -> tuple[bool, bool, bool, bool]:
    """This sort key is coarse, so that rows change places only when something happens."""
    stuck = run["waiting"] is not None and (now - run["waiting"]["since"]) * 1000 >= BAD_WAIT_MS
    return stuck, run["unanswered_count"] > 0, run["error_count"] > 0, (run["worst_wait_ms"] or 0) >= BAD_WAIT_MS


def _rows(active: list[RunSummary], held: str | None) -> list[RunSummary]:
    """While the pointer is over the table, the browser sends its rows' keys as `held`, and those rows come first."""
    if held:
        keys = set(held.split(","))
        active = sorted(active, key=lambda run: row_key(run["run_id"]) not in keys)
    return active[:ACTIVE_ROWS]


def _keeps_everything(access: Access) -> bool:
    tenant = access.tenant
    return all(days is None for days in (tenant.content_days, tenant.run_days, tenant.metric_days))
