"""The steps that depend on a run's earlier events: each new one's seq, place, pairing and dialogue redaction."""

from functools import partial

from runs.formats import packing
from runs.formats.records import Muted, keep_latest
from runs.formats.times import plausible, position_of
from runs.models import Run
from runs.pipeline.arrivals import Arrival, redactor_of
from runs.pipeline.history import LiveTranscript
from runs.pipeline.memory import Memory, recall, remember
from runs.pipeline.pairing import pair
from runs.pipeline.redacting import redact_event, redact_id, redact_stored
from runs.rewrite.events import rewrite_log
from runs.store.log import Event
from runs.store.revision import Revision
from telemetry.redaction import Dialogue, Redactor, Scan, normalise_identity
from telemetry.sources import drop_repeats
from telemetry.sources.facts import Count
from tenants.models import Tenant

MOST_REPEATED_PARTS = 2_000
# What a later event reveals is removed from this many events before it.
REWRITTEN_EVENTS = 5_000


class Settler:
    def __init__(self, revision: Revision) -> None:
        self._revision = revision
        self._redactor = redactor_of(revision.tenant)
        self._keeps_content = revision.tenant.content_days != 0
        # (run, seq, bits) for stored events that opened a span which has now ended.
        self.closed: list[tuple[int, int, int]] = []

    def settle(self, run: Run, arrivals: list[Arrival], absorbed: list[Run], moved: list[Event]) -> list[Event]:
        """Returns the events to append: those moved from the absorbed runs, then the new ones."""
        memory = recall(run)
        dialogue = Dialogue(self._redactor, memory.dialogue or None)
        events = moved + [arrival.event for arrival in arrivals]
        for seq, event in enumerate(events, run.event_count + 1):
            event.seq = seq
        for other in absorbed:
            _absorb(run, dialogue, other, self._redactor)
        self._place_and_hear(run, memory, dialogue, arrivals, events)
        if dialogue.remembers:
            _apply_dialogue(dialogue, arrivals, moved)
            if dialogue.revealed or absorbed:
                remove = partial(redact_stored, redact_content=dialogue.apply, redact=dialogue.apply)
                rewrite_log(self._revision, run, remove, after=max(0, run.event_count - REWRITTEN_EVENTS))
        self._finish(run, memory, arrivals, events)
        self._keep_or_drop_content(run, memory, dialogue, events)
        remember(run, memory)
        return events

    def _place_and_hear(
        self, run: Run, memory: Memory, dialogue: Dialogue, arrivals: list[Arrival], events: list[Event]
    ) -> None:
        recalled = []
        for arrival in arrivals:
            reading, event = arrival.reading, arrival.event
            if arrival.scan.removed:
                dialogue.learn(arrival.scan)
            if reading.recalled:
                recalled.append(arrival)
                continue
            if event.facts.error == "tool":
                memory.tool_errors += 1
            if reading.at is None:
                event.at = memory.last_at = max(position_of(event.ts), memory.last_at + 1)
            if arrival.by_caller or arrival.by_agent:
                _hear(dialogue, arrival)
        if recalled:
            live = [event for event in events if event.at]
            transcript = LiveTranscript(run, live, dialogue.apply, after=memory.recalled_at)
            for arrival in recalled:
                claimed_at = plausible(arrival.reading.at, arrival.arrived_at)
                transcript.place(memory, arrival.event, position_of(claimed_at) if claimed_at else None)
                _hear(dialogue, arrival)

    def _finish(self, run: Run, memory: Memory, arrivals: list[Arrival], events: list[Event]) -> None:
        for arrival in arrivals:
            reading = arrival.reading
            if arrival.prompt and (kept := drop_repeats(arrival.prompt, memory.repeated)) is not arrival.prompt:
                arrival.event.content = packing.pack_content(kept)
            if reading.pairing and (opened := pair(memory, arrival.event, reading.pairing)):
                if opened > run.event_count:
                    events[opened - run.event_count - 1].muted |= Muted.SPAN
                else:
                    self.closed.append((run.id, opened, Muted.SPAN))
            if reading.user_id and (run.user_key is None or reading.trace_id is None):
                _identify_caller(self._revision.tenant, self._redactor, run, reading.user_id, arrival.scan)
            if reading.counts:
                self._revision.counts += reading.counts
            if (count := reading.count_if_first) and arrival.event.seq == 1:
                self._revision.counts.append(Count(count.family, tuple(map(arrival.scan.restate, count.labels))))

    def _keep_or_drop_content(self, run: Run, memory: Memory, dialogue: Dialogue, events: list[Event]) -> None:
        if self._keeps_content:
            run.content_expired = run.content_expired and not events
            memory.dialogue = dialogue.dump()
            keep_latest(memory.repeated, MOST_REPEATED_PARTS)
            return
        # A run that holds words from before the period was set to 0 is left for the sweep to find.
        run.content_expired = run.content_expired or not run.event_count
        memory.dialogue, memory.repeated, run.user_id = b"", {}, None
        for event in events:
            event.content = event.user_text = event.agent_text = event.error_text = None


def _hear(dialogue: Dialogue, arrival: Arrival) -> None:
    event = arrival.event
    if arrival.by_caller and event.user_text:
        dialogue.take(arrival.by_caller, event.at)
    if arrival.by_agent:
        dialogue.take(arrival.by_agent, event.at + bool(arrival.by_caller))


def _absorb(run: Run, dialogue: Dialogue, other: Run, redactor: Redactor) -> None:
    dialogue.absorb(Dialogue(redactor, recall(other).dialogue or None))
    run.arrived_at = min(run.arrived_at, other.arrived_at)
    run.on_hold = run.on_hold or other.on_hold
    if run.user_key is None:
        run.user_id, run.user_key = other.user_id, other.user_key


def _identify_caller(tenant: Tenant, redactor: Redactor, run: Run, user_id: str, scan: Scan) -> None:
    key = tenant.hash(normalise_identity(user_id))
    if key != run.user_key:
        run.user_id, run.user_key = redact_id(user_id, redactor, scan), key


def _apply_dialogue(dialogue: Dialogue, arrivals: list[Arrival], moved: list[Event]) -> None:
    for arrival in arrivals:
        event = arrival.event
        fields = arrival.prompt or event.fields
        if (redacted := dialogue.apply(fields)) is not fields:
            event.content, arrival.prompt = packing.pack_content(redacted), arrival.prompt and redacted
        # A source may have joined a text from parts, none of which holds a value by itself.
        said = event.user_text, event.agent_text
        if redacted is not fields or any(dialogue.apply(text) is not text for text in said if text):
            redact_event(event, dialogue.apply)
    for event in moved:
        redact_stored(event, dialogue.apply, dialogue.apply)
