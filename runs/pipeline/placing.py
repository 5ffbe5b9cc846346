"""Giving each event its `seq` in the log, and its `at`, which orders it in the conversation."""

from runs.formats.times import plausible, position_of
from runs.pipeline.batches import IncomingEvent, RunBatch
from runs.pipeline.history import LiveTranscript
from runs.pipeline.memory import Memory
from telemetry.redaction import Dialogue


def number_events(batch: RunBatch) -> None:
    batch.events = batch.moved + [each.event for each in batch.incoming]
    for seq, event in enumerate(batch.events, batch.run.event_count + 1):
        event.seq = seq


def place_events(batch: RunBatch, memory: Memory, dialogue: Dialogue) -> None:
    """An event whose source gives no position follows the last such event."""
    history = []
    for each in batch.incoming:
        if each.reading.recalled:
            history.append(each)
            continue
        if each.event.facts.error == "tool":
            memory.tool_errors += 1
        if each.reading.at is None:
            each.event.at = memory.last_at = max(position_of(each.event.ts), memory.last_at + 1)
    if history:
        _place_history(batch, history, memory, dialogue)


def _place_history(batch: RunBatch, history: list[IncomingEvent], memory: Memory, dialogue: Dialogue) -> None:
    live = [event for event in batch.events if event.at]
    transcript = LiveTranscript(batch.run, live, dialogue.apply, after=memory.recalled_at)
    for each in history:
        claimed_at = plausible(each.reading.at, each.posted.arrived_at)
        transcript.place(memory, each.event, position_of(claimed_at) if claimed_at else None)
        if not each.event.user_text:
            each.scanned.by_caller = None
