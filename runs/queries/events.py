"""A run's log, and the spans and measurements in it."""

from collections.abc import Collection
from enum import Enum
from typing import Any, NamedTuple, TypedDict

from django.db.models import F
from msgspec import Struct

from runs.derive.records import Muted
from runs.models import Event, Run
from runs.packing import unpack_content, unpack_facts
from runs.queries.params import Limit, Position, Query
from runs.queries.sql import rows_of
from runs.queries.summaries import shows_content
from telemetry.sources.facts import Facts, Fields
from tenants.access import Access

KEYED_HASHES = ("trace", "words")
EVENTS_BETWEEN = """
    SELECT event.* FROM unnest(%s::bigint[], %s::integer[], %s::integer[]) wanted(run_id, first, last), LATERAL (
        SELECT run_id, seq, ts, packed_facts, packed_content, user_text, agent_text FROM runs_event
        WHERE run_id = wanted.run_id AND seq BETWEEN wanted.first AND wanted.last ORDER BY seq
    ) event
"""


class LoggedEvent(NamedTuple):
    """A tenth of the cost of a model instance."""

    run_id: int
    seq: int
    ts: float
    facts: Facts
    packed_content: bytes | None
    user_text: str | None
    agent_text: str | None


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
    model: str | None
    # Of this call alone. A span that only restates its descendants' usage has none.
    cost_usd: float | None
    cost_partial: bool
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
    rows = events_between([(run.pk, query.after + 1, last)])
    return {"events": [event_of(access, run, row) for row in rows], "next": last if last < run.event_count else None}


def events_between(stretches: Collection[tuple[int, int, int]]) -> list[LoggedEvent]:
    """Each stretch is a run's primary key, a first `seq` and a last one."""
    if not stretches:
        return []
    rows = rows_of(EVENTS_BETWEEN, [list(column) for column in zip(*stretches, strict=True)])
    return [LoggedEvent(run, seq, ts, unpack_facts(facts), *content) for run, seq, ts, facts, *content in rows]


def event_of(access: Access, run: Run, event: LoggedEvent) -> Fields:
    content = unpack_content(event) if shows_content(access, run) else None
    if content is None:
        return {"seq": event.seq, "type": event.facts.type, "ts": event.ts, "facts": _plain(event.facts)}
    own_type = content.get("type")
    kind = own_type if own_type and isinstance(own_type, str) else event.facts.type
    return content | {"seq": event.seq, "type": kind, "ts": event.ts, "run_id": run.name}


def span_page(access: Access, run: Run, query: PageQuery) -> SpanPage:
    """In the order of the log. An open span has no duration."""
    # Postgres expects an exclusion to keep most rows, and so walks the index and stops at the page's end.
    events = Event.objects.alias(replaced=F("muted").bitand(Muted.SPAN)).exclude(replaced=Muted.SPAN)
    events = events.filter(run=run, has_span=True, seq__gt=query.after).order_by("seq")
    rows = events.values_list("seq", "packed_facts", "muted", "error_text")[: query.limit + 1]
    with_text = shows_content(access, run)
    spans = [
        _span_row(seq, unpack_facts(packed), muted, error if with_text else None) for seq, packed, muted, error in rows
    ]
    return {"spans": spans[: query.limit], "next": spans[-2]["seq"] if len(spans) > query.limit else None}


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


def _span_row(seq: int, facts: Facts, muted: int, error: str | None) -> SpanRow:
    span, usage = facts.span, None if muted & (Muted.USAGE | Muted.RESTATED) else facts.usage
    assert span
    return {
        "id": span.id or f"seq-{seq}",
        "parent_id": span.parent_id,
        "name": span.name,
        "start": span.start,
        "duration_ms": span.duration_ms,
        "outcome": span.outcome,
        "error": error,
        "error_source": facts.error,
        "stage": facts.stages[0].name if facts.stages else None,
        "model": facts.model,
        "cost_usd": usage.cost_usd if usage else None,
        "cost_partial": usage is not None and usage.cost_usd is None,
        "seq": seq,
    }


def _plain(value: Any) -> Any:
    if isinstance(value, Struct):
        fields = ((name, getattr(value, name)) for name in value.__struct_fields__ if name not in KEYED_HASHES)
        return {name: _plain(item) for name, item in fields if item is not None and item != ()}
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    return value.name.lower() if isinstance(value, Enum) else value
