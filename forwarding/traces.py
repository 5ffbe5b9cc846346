"""A range of one run's events as OTLP spans. Every id is derived, so sending a range twice gives the same spans."""

import hashlib
from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

import msgspec
from opentelemetry.proto.trace.v1.trace_pb2 import ResourceSpans, Span, Status

from forwarding.fields import event_fields, event_name, resource_of, root_fields
from forwarding.protobuf import attributes, nanoseconds
from runs.derive.fold import fold
from runs.formats.records import Muted
from runs.models import Run, Turn
from runs.models import Status as RunStatus
from runs.store.log import Event
from telemetry.sources.bodies.ids import hex_id
from telemetry.sources.facts import Fields
from telemetry.sources.own import RUN_SPAN_ID
from telemetry.sources.values import NOTHING, mapping, number, sequence
from tenants.models import Tenant

SCOPE = "turnlight"


class Placement(NamedTuple):
    trace_id: bytes
    root_id: bytes
    # This is set when no event is a root span, so one must be made from the run itself.
    needs_root: bool = False


class Ids:
    """A sender's own id where it is a valid one, and otherwise a keyed hash of it."""

    def __init__(self, tenant: Tenant, run: Run) -> None:
        self._secret, self._run = tenant.secret, run.pk

    def derived(self, name: str, size: int = 8) -> bytes:
        return hashlib.blake2b(f"{self._run} {name}".encode(), key=self._secret, digest_size=size).digest()

    def span(self, event: Event, name: str | None) -> bytes:
        given = hex_id(name, 8) if event.facts.trace is not None else None
        return bytes.fromhex(given) if given else self.derived(f"span {name}" if name else f"seq {event.seq}")


def place(ids: Ids, outermost: Sequence[Event]) -> Placement:
    """Finds the run's root among its first and last events: OTLP's before ours, and an ended one before an open one."""
    roots = [
        ((event.facts.trace is not None, bool(event.facts.lifecycle), -event.ts), event, span)
        for event in outermost
        if (span := event.facts.span) and not event.muted & Muted.SPAN
        if span.parent_id is None or (event.facts.trace is not None and event.facts.lifecycle)
    ]
    traced = next(filter(None, map(_trace_id, outermost)), None)
    if roots:
        _, event, span = max(roots, key=lambda root: root[0])
        return Placement(_trace_id(event) or traced or ids.derived("trace", 16), ids.span(event, span.id))
    return Placement(traced or ids.derived("trace", 16), ids.derived("root"), needs_root=True)


def _trace_id(event: Event) -> bytes | None:
    given = event.facts.trace is not None and hex_id((event.fields or {}).get("trace_id"), 16)
    return bytes.fromhex(given) if given else None


class SpanBatch:
    """`turns` are the numbered turns that these events fall in, where no sender's span stands for them."""

    def __init__(
        self, run: Run, ids: Ids, placement: Placement, events: Sequence[Event], turns: Sequence[tuple[int, Turn]]
    ) -> None:
        self._run, self._ids, self._placement = run, ids, placement
        self._turn_starts = [turn.at for _, turn in turns]
        self._groups: dict[bytes, ResourceSpans] = {}
        self._spans: dict[bytes, Span] = {}
        if placement.needs_root:
            self._add("run", placement.root_id, b"", run.created_at, run.created_at, {})
        by_seq = {event.seq: event for event in events}
        for n, turn in turns:
            if turn.marks[0].seq in by_seq:
                self._add_turn(n, turn, [by_seq[mark.seq] for mark in turn.marks if mark.seq in by_seq])
        self._attach([event for event in events if not self._add_event(event)])
        self._finish_root()

    @property
    def span_count(self) -> int:
        return sum(len(group.scope_spans[0].spans) for group in self._groups.values())

    @property
    def resource_spans(self) -> list[ResourceSpans]:
        return list(self._groups.values())

    def _add(
        self,
        name: str,
        span_id: bytes,
        parent_id: bytes,
        start: float,
        end: float,
        fields: Fields,
        sent: Fields = NOTHING,
    ) -> Span:
        origin = (mapping(sent.get("resource")), str(sent.get("scope") or SCOPE))
        if (group := self._groups.get(key := msgspec.json.encode(origin))) is None:
            group = self._groups[key] = ResourceSpans()
            group.resource.attributes.extend(attributes(resource_of(self._run, origin[0])))
            group.scope_spans.add().scope.name = origin[1]
        span = self._spans[span_id] = group.scope_spans[0].spans.add(
            trace_id=self._placement.trace_id,
            span_id=span_id,
            parent_span_id=parent_id,
            name=name,
            kind=Span.SPAN_KIND_INTERNAL,
            start_time_unix_nano=nanoseconds(start),
            end_time_unix_nano=nanoseconds(max(start, end)),
            attributes=attributes(fields | {"gen_ai.conversation.id": self._run.name}),
        )
        return span

    def _add_turn(self, n: int, turn: Turn, events: list[Event]) -> None:
        fields: Fields = {f"turnlight.{stage}_ms": ms for stage, ms in fold(turn.marks, turn.wait_ms).stages.items()}
        fields |= {"turnlight.turn": n, "turnlight.wait_ms": turn.wait_ms}
        fields |= {"turnlight.unanswered": turn.unanswered, "turnlight.interrupted": turn.interrupted}
        start = min((event.facts.span and event.facts.span.start) or event.ts for event in events)
        end = max((mark.end for mark in turn.marks if mark.error != "run"), default=start)
        self._add("turn", self._ids.derived(f"turn {turn.at}"), self._placement.root_id, start, end, fields)

    def _add_event(self, event: Event) -> bool:
        """Returns False if the event does not become a span of its own."""
        recorded, root_id = event.facts.span, self._placement.root_id
        if recorded is None or event.muted & Muted.SPAN:
            return False
        span_id, is_otlp = self._ids.span(event, recorded.id), event.facts.trace is not None
        if recorded.id == RUN_SPAN_ID and span_id != root_id:
            return False
        if recorded.parent_id not in (None, RUN_SPAN_ID):
            parent_id = self._ids.span(event, recorded.parent_id)
        else:
            parent_id = b"" if is_otlp or span_id == root_id else self._holder_of(event)
        start, sent = recorded.start or event.ts, (event.fields or {}) if is_otlp else {}
        end = number(sent.get("end")) or start + (recorded.duration_ms or 0) / 1000
        fields = event_fields(event) | {"turnlight.unfinished": recorded.duration_ms is None or None}
        span = self._add(recorded.name, span_id, parent_id, start, end, fields, sent)
        span.trace_id = _trace_id(event) or span.trace_id
        if event.facts.error or recorded.outcome == "error":
            span.status.code, span.status.message = Status.STATUS_CODE_ERROR, event.error_text or ""
        _copy_events_and_links(span, sent, start)
        return True

    def _holder_of(self, event: Event) -> bytes:
        """The turn that an event is part of, or else the root."""
        facts, index = event.facts, bisect_right(self._turn_starts, event.at)
        if index and (facts.moment or facts.stages or facts.usage or facts.error) and not facts.lifecycle:
            return self._ids.derived(f"turn {self._turn_starts[index - 1]}")
        return self._placement.root_id

    def _attach(self, events: list[Event]) -> None:
        """A span is sent once, so events whose span is in another request get one to carry them."""
        carried = []
        for event in events:
            opened = event.facts.span and self._spans.get(self._ids.span(event, event.facts.span.id))
            if holder := opened or self._spans.get(self._holder_of(event)):
                _note(holder, event)
            else:
                carried.append(event)
        if carried:
            times, span_id = [event.ts for event in carried], self._ids.derived(f"events {carried[0].seq}")
            carrier = self._add("events", span_id, self._placement.root_id, min(times), max(times), {})
            for event in carried:
                _note(carrier, event)

    def _finish_root(self) -> None:
        run = self._run
        if (root := self._spans.get(self._placement.root_id)) is None:
            return
        present = {pair.key for pair in root.attributes}
        root.attributes.extend(pair for pair in attributes(root_fields(run)) if pair.key not in present)
        if root.end_time_unix_nano == root.start_time_unix_nano:
            last_heard = nanoseconds(run.ended_at or run.tally.last_ts or 0)
            root.end_time_unix_nano = max(root.start_time_unix_nano, last_heard)
        if run.status == RunStatus.FAILED:
            root.status.code = Status.STATUS_CODE_ERROR


def _note(span: Span, event: Event) -> None:
    fields = attributes(event_fields(event))
    span.events.add(name=event_name(event.facts), time_unix_nano=nanoseconds(event.ts), attributes=fields)


def _copy_events_and_links(span: Span, sent: Fields, start: float) -> None:
    for event in map(mapping, sequence(sent.get("events"))):
        at, fields = nanoseconds(number(event.get("ts")) or start), attributes(mapping(event.get("attributes")))
        span.events.add(name=str(event.get("name", "")), time_unix_nano=at, attributes=fields)
    for link in map(mapping, sequence(sent.get("links"))):
        if (trace_id := hex_id(link.get("trace_id"), 16)) and (span_id := hex_id(link.get("span_id"), 8)):
            fields = attributes(mapping(link.get("attributes")))
            span.links.add(trace_id=bytes.fromhex(trace_id), span_id=bytes.fromhex(span_id), attributes=fields)
