"""Removing from a run's events what its other events reveal, such as a card number said over three turns."""

from functools import partial

from runs.pipeline.batches import Context, IncomingEvent, RunBatch
from runs.pipeline.memory import Memory, load_memory
from runs.pipeline.redacting import redact_event, redact_stored
from runs.rewrite.events import rewrite_log
from runs.store.revision import Revision
from telemetry.redaction import Dialogue

# A value that a later event reveals is removed from at most this many stored events before it.
REWRITTEN_EVENTS = 5_000


def resume(context: Context, batch: RunBatch, memory: Memory) -> Dialogue:
    dialogue = Dialogue(context.redactor, memory.dialogue)
    for merged in batch.merged_runs:
        dialogue.absorb(Dialogue(context.redactor, load_memory(merged).dialogue))
    return dialogue


def redact_new_events(context: Context, batch: RunBatch, dialogue: Dialogue) -> None:
    # The history that a sender posts at the end is processed after the live transcript that it completes.
    incoming = sorted(batch.incoming, key=lambda each: each.reading.recalled)
    for each in incoming:
        each.scanned.at = each.event.at
    redacted = context.guard(dialogue.redact, [each.scanned for each in incoming])
    if not dialogue.remembers:
        return
    for each, fields in zip(incoming, redacted, strict=True):
        if each.scanned.scan.is_revised:
            _restate_texts(each)
        # A source may have joined a text from parts, none of which holds a value by itself.
        said = each.event.user_text, each.event.agent_text
        if fields is not each.fields or any(dialogue.apply(text) is not text for text in said if text):
            each.fields = fields
            redact_event(each.event, dialogue.apply)


def _restate_texts(incoming: IncomingEvent) -> None:
    """The texts were restated before the run had its say, so they may name a built-in kind for a rule's value."""
    event, reading, restate = incoming.event, incoming.reading, incoming.scanned.scan.restate
    event.user_text = event.user_text and reading.user_text and restate(reading.user_text)
    event.agent_text = event.agent_text and reading.agent_text and restate(reading.agent_text)
    event.error_text = event.error_text and reading.error_text and restate(reading.error_text)


def redact_earlier_events(revision: Revision, batch: RunBatch, dialogue: Dialogue) -> None:
    remove = partial(redact_stored, redact_content=dialogue.apply, redact=dialogue.apply)
    if dialogue.remembers:
        for event in batch.moved:
            remove(event)
    if dialogue.revealed:
        rewrite_log(revision, batch.run, remove, after=max(0, batch.run.event_count - REWRITTEN_EVENTS))
