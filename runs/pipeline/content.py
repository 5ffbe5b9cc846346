"""The steps that decide how much of each event's content is stored."""

from runs.formats import packing
from runs.formats.records import keep_latest
from runs.pipeline.batches import IncomingEvent, RunBatch
from runs.pipeline.memory import Memory
from telemetry.redaction import Dialogue
from telemetry.sources import drop_repeats
from tenants.models import Tenant

MOST_REPEATED_PARTS = 2_000


def encode_early(tenant: Tenant, incoming: list[IncomingEvent]) -> None:
    """Encoding is cheaper while the fields are in the CPU's caches. Prompts are left, since they will be shortened."""
    if tenant.content_days == 0:
        return
    for each in incoming:
        if not each.reading.repeats:
            each.encoded = each.fields, packing.pack_content(each.fields)


def drop_repeated_prompts(batch: RunBatch, memory: Memory) -> None:
    for each in batch.incoming:
        if each.reading.repeats:
            each.fields = drop_repeats(each.fields, memory.repeated)
    keep_latest(memory.repeated, MOST_REPEATED_PARTS)


def keep_or_drop(tenant: Tenant, batch: RunBatch, memory: Memory, dialogue: Dialogue) -> None:
    """A tenant that keeps content for 0 days gets only facts stored, and its runs remember no words."""
    run = batch.run
    if tenant.content_days != 0:
        pack(batch)
        run.content_expired = run.content_expired and not batch.events
        memory.dialogue = dialogue.dump()
        return
    # A run that holds words from before the period was set to 0 is left for the sweep to find.
    run.content_expired = run.content_expired or not run.event_count
    memory.dialogue, memory.repeated, run.user_id = b"", {}, None
    for event in batch.events:
        event.content = event.user_text = event.agent_text = event.error_text = None


def pack(batch: RunBatch) -> None:
    for each in batch.incoming:
        encoded = each.encoded
        each.event.content = encoded[1] if encoded and encoded[0] is each.fields else packing.pack_content(each.fields)
