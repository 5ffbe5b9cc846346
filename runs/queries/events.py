"""A run's log, and the spans and measurements in it."""

from collections.abc import Iterator
from enum import Enum
from typing import Any, TypedDict

from django.db.models import F
from msgspec import Struct

from runs.derive.records import Muted
from runs.models import Event, Run
from runs.queries.params import Limit, Position, Query
from runs.queries.summaries import shows_content
from telemetry.sources.facts import Fields, Span
from tenants.access import Access

KEYED_HASHES = ("trace", "words")
SCAN_EVENTS = 2000


class PageQuery(Query):
    after: Position = 0
    limit: Limit = 1000


class EventPage(TypedDict):
    events: list[Fields]
    # The `after` of the following page.
    next: int | None


class SpanRow(TypedDict):
    id: str
    parent_id: str | None
    name: str
    start: float | None
    duration_ms: float | None
    outcome: str | None
    error: str | None
    error_source: str | None
    stage: str | None
    seq: int


class SpanPage(TypedDict):
    spans: list[SpanRow]
    next: int | None


class Measure(TypedDict):
    count: int
    sum: float
    mean: float
    max: float


class RunMeasures(TypedDict):
    measures: dict[str, Measure]
    gauges: dict[str, float]


def event_page(access: Access, run: Run, query: PageQuery) -> EventPage:
    last = min(query.after + query.limit, run.event_count)
    rows = Event.objects.filter(run=run, seq__gt=query.after, seq__lte=last).order_by("seq")
    rows = rows.defer("user_text", "agent_text", "error_text")
    return {"events": [event_of(access, run, row) for row in rows], "next": last if last < run.event_count else None}


def event_of(access: Access, run: Run, event: Event) -> Fields:
    content = event.content if shows_content(access, run) else None
    if content is None:
        return {"seq": event.seq, "type": event.facts.type, "ts": event.ts, "facts": _plain(event.facts)}
    own_type = content.get("type")
    kind = own_type if own_type and isinstance(own_type, str) else event.facts.type
    return content | {"seq": event.seq, "type": kind, "ts": event.ts, "run_id": run.name}


def span_page(access: Access, run: Run, query: PageQuery) -> SpanPage:
    """In the order of the log. An open span has no duration."""
    spans: list[SpanRow] = []
    with_text = shows_content(access, run)
    for event in _unmuted_events(run, query.after):
        if span := event.facts.span:
            if len(spans) == query.limit:
                return {"spans": spans, "next": spans[-1]["seq"]}
            spans.append(_span_row(event, span, with_text))
    return {"spans": spans, "next": None}


def measures_of(run: Run) -> RunMeasures:
    """What the run measured besides turns, such as Parlora's audio health."""
    return {
        "measures": {
            name: {"count": int(count), "sum": total, "mean": total / count, "max": highest}
            for name, (count, total, highest) in sorted(run.tally.measures.items())
            if count
        },
        "gauges": {name: value for name, (_, value) in sorted(run.tally.gauges.items())},
    }


def _unmuted_events(run: Run, after: int) -> Iterator[Event]:
    events = Event.objects.alias(replaced=F("muted").bitand(Muted.SPAN)).filter(run=run, replaced=0)
    for start in range(after, run.event_count, SCAN_EVENTS):
        stretch = events.filter(seq__gt=start, seq__lte=start + SCAN_EVENTS)
        yield from stretch.only("packed_facts", "error_text").order_by("seq")


def _span_row(event: Event, span: Span, with_text: bool) -> SpanRow:
    facts = event.facts
    return {
        "id": span.id or f"seq-{event.seq}",
        "parent_id": span.parent_id,
        "name": span.name,
        "start": span.start,
        "duration_ms": span.duration_ms,
        "outcome": span.outcome,
        "error": event.error_text if with_text else None,
        "error_source": facts.error,
        "stage": facts.stages[0].name if facts.stages else None,
        "seq": event.seq,
    }


def _plain(value: Any) -> Any:
    if isinstance(value, Struct):
        fields = ((name, getattr(value, name)) for name in value.__struct_fields__ if name not in KEYED_HASHES)
        return {name: _plain(item) for name, item in fields if item is not None and item != ()}
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    return value.name.lower() if isinstance(value, Enum) else value
