"""The page of one run: its headline, transcript, waterfall, narration and events."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any
from urllib.parse import quote

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from msgspec.structs import replace

from common.errors import RequestError
from dashboard.admin_pages.run_actions import erasure_facts
from dashboard.geometry import Versus, segments, versus, wait_tone
from dashboard.pages.common import console_page, show
from dashboard.pages.reviewing import reviewing_context
from dashboard.run_panels import is_in_a_panel, run_panels
from dashboard.vocabulary import STAGE_LABELS, is_timing
from dashboard.waterfall import waterfall_of
from runs.models import Run, Status
from runs.queries.events import PageQuery, event_page, measures_of, span_page
from runs.queries.headline import headline_from
from runs.queries.links import page_url, run_url
from runs.queries.narration import narration_page
from runs.queries.summaries import get_run, shows_content, summary_of
from runs.queries.turns import TurnQuery, TurnRow, turn_page, worst_turn
from runs.store.callers import count_callers
from tenants import audit
from tenants.access import Access

TURNS_A_PAGE = 40
SPANS_A_PAGE = 300
EVENTS_A_PAGE = 50
NARRATED_A_PAGE = 500
# The bars' scale is at least this long, so that short waits look short.
LEAST_SCALE_MS = 2000

Context = dict[str, Any]


@console_page
def run_page(request: HttpRequest, access: Access, run_id: str = "") -> HttpResponse:
    if not (run_id := run_id or request.GET.get("id", "")):
        return redirect(page_url(access.tenant, "runs"))
    run, query = get_run(access, run_id), TurnQuery.parse(request.GET)
    if query.seq and "tab" not in request.GET:
        return redirect(_place_of_event(access, run, query.seq))
    tab = request.GET.get("tab") or ("transcript" if run.turn_count else "waterfall")
    if tab not in TABS:
        raise RequestError(f"`tab` must be one of {', '.join(TABS)}.")
    if shows_content(access, run):
        audit.record(access, "run.viewed", run_id=run.name)
    is_followed = run.status == Status.RUNNING or "X-Following" in request.headers
    if is_followed and not {"after", "turn", "seq"} & request.GET.keys():
        query = replace(query, after=_latest_page(run, tab))
    worst = worst_turn(access, run)
    headline = headline_from(run, worst)
    callers = count_callers(run) if access.is_admin else 0
    context = {
        "run": summary_of(access, run),
        "caller_count": callers,
        "erasure_facts": erasure_facts(run.name, callers),
        "socket": f"/ws/{access.tenant.slug}/runs/{quote(run.name, safe='')}?after=latest&events=0",
        "headline": headline,
        "tone": wait_tone(run.worst_wait_ms) if headline["tone"] == "slow" else headline["tone"],
        "versus": _against_usual(worst) if headline["turn"] else None,
        "tabs": [name for name in TABS if name != "transcript" or run.turn_count or tab == name],
        "tab": tab,
        "tab_template": f"console/run/{tab}.html",
    }
    shown = TABS[tab](access, run, query)
    reviewing = reviewing_context(access, run, [turn for turn, _ in shown.get("turns", ())])
    return show(request, access, "run", context | _measurements(run) | shown | reviewing)


def _latest_page(run: Run, tab: str) -> int:
    """The waterfall stays at its beginning, where the roots of its tree are."""
    if tab == "transcript":
        return max(0, run.turn_count - TURNS_A_PAGE)
    return max(0, run.event_count - {"events": EVENTS_A_PAGE, "narration": NARRATED_A_PAGE}.get(tab, run.event_count))


def _place_of_event(access: Access, run: Run, seq: int) -> str:
    """Search results and errors link to an event. This returns the URL of its turn, or else of the event itself."""
    if n := turn_page(access, run, TurnQuery(seq=seq, limit=1))["focus"]:
        return f"{run_url(access.tenant, run.name, turn=n)}#turn-{n}"
    return f"{run_url(access.tenant, run.name, tab='events', seq=seq)}#event-{seq}"


def _against_usual(turn: TurnRow | None) -> Versus | None:
    if turn is None or turn["unanswered"] or any(part["stage"] not in turn["usual"] for part in turn["breakdown"]):
        return None
    # A turn with a tool calls the model twice, so its usual time counts twice too.
    usual: dict[str, float] = defaultdict(float)
    for part in turn["breakdown"]:
        usual[part["stage"]] += turn["usual"][part["stage"]]
    return versus((f"Turn {turn['n']}", _parts(turn)), ("Usually", usual))


def _measurements(run: Run) -> Context:
    found = measures_of(run)
    measures = found["measures"]
    names = [name for name in dict.fromkeys([*STAGE_LABELS, *measures]) if name in measures]
    return {
        "dropped_events": measures["dropped_events"]["sum"] if "dropped_events" in measures else 0,
        "timings": [(name, measures[name]) for name in names if is_timing(name) and not is_in_a_panel(name)],
        "source_panels": run_panels(found),
    }


def _transcript(access: Access, run: Run, query: TurnQuery) -> Context:
    page = turn_page(access, run, replace(query, limit=TURNS_A_PAGE))
    turns = page["turns"]
    scale_ms = max([LEAST_SCALE_MS, *(turn["wait_ms"] or sum(_parts(turn).values()) for turn in turns)])
    return {
        "turns": [(turn, segments(_parts(turn), scale_ms)) for turn in turns],
        "scale_ms": scale_ms,
        "pager": turns and _pager("Turns", turns[0]["n"] - 1, len(turns), TURNS_A_PAGE, run.turn_count),
    }


def _parts(turn: TurnRow) -> dict[str, float]:
    totals: dict[str, float] = defaultdict(float, unexplained=turn["unexplained_ms"] or 0)
    for part in turn["breakdown"]:
        totals[part["stage"]] += part["ms"]
    return totals


def _waterfall(access: Access, run: Run, query: TurnQuery) -> Context:
    page = span_page(access, run, PageQuery(after=query.after, limit=SPANS_A_PAGE))
    pager = {"noun": "Spans in events", "first": query.after + 1, "last": page["next"] or run.event_count}
    return {
        "waterfall": waterfall_of(page["spans"]),
        "pager": pager | {"total": run.event_count, "next": page["next"], "previous": None, "final": None},
    }


def _narration(access: Access, run: Run, query: TurnQuery) -> Context:
    page, pager = _event_range(run, query, NARRATED_A_PAGE)
    lines = narration_page(access, run, page)["lines"]
    return {"lines": [line.partition(" ")[::2] for line in lines], "pager": pager}


def _events(access: Access, run: Run, query: TurnQuery) -> Context:
    page, pager = _event_range(run, query, EVENTS_A_PAGE)
    return {"events": event_page(access, run, page)["events"], "pager": pager, "chosen_seq": query.seq}


def _event_range(run: Run, query: TurnQuery, size: int) -> tuple[PageQuery, Context]:
    after = max(0, min(query.seq, run.event_count) - 1) // size * size if query.seq else query.after
    after = min(after, max(0, run.event_count - 1))
    shown = min(size, run.event_count - after)
    return PageQuery(after=after, limit=size), _pager("Events", after, shown, size, run.event_count)


def _pager(noun: str, after: int, shown: int, size: int, total: int) -> Context:
    has_more = after + shown < total
    return {
        "noun": noun,
        "first": after + 1,
        "last": after + shown,
        "total": total,
        "previous": max(0, after - size) if after else None,
        "next": after + shown if has_more else None,
        "final": (total - 1) // size * size if has_more else None,
    }


TABS: dict[str, Callable[[Access, Run, TurnQuery], Context]] = {
    "transcript": _transcript,
    "waterfall": _waterfall,
    "narration": _narration,
    "events": _events,
}
