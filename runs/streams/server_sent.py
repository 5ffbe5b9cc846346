"""One run as server-sent events."""

import asyncio
from collections.abc import AsyncIterator

from msgspec import json

from runs.models import Run
from runs.streams.following import ReadPosition, Update
from runs.streams.hub import reading
from runs.streams.readers import RunReader
from tenants.access import Access

HEARTBEAT_SECONDS = 1


async def event_stream(access: Access, run: Run, after: int) -> AsyncIterator[bytes]:
    reader = RunReader(access, ReadPosition(access, run.name, after, pk=run.pk, generation=run.generation))
    async with reading(reader) as hub:
        clock = asyncio.get_running_loop().time
        beat_at = clock() + HEARTBEAT_SECONDS
        while True:
            try:
                async with asyncio.timeout_at(beat_at):
                    update = await hub.take(reader)
            except TimeoutError:
                yield b": heartbeat\n\n"
            else:
                if update is None:
                    return
                if not (text := _text_of(update)):
                    continue
                yield text
                if update.ended or update.gone:
                    return
            beat_at = clock() + HEARTBEAT_SECONDS


def _text_of(update: Update) -> bytes:
    """A rename changes no `seq`, so the stream goes on. A merge does, so it ends and names the run to read instead."""
    notices: list[dict[str, str]] = [{"type": "stream.reload"}] if update.reload else []
    if update.gone:
        notices.append(
            {"type": "stream.moved", "run_id": update.position.name} if update.moved else {"type": "stream.removed"}
        )
    if update.ended or update.gone:
        notices.append({"type": "stream.end"})
    events = (b"id: %d\ndata: %b\n\n" % event for event in update.events)
    return b"".join([*events, *(b"data: %b\n\n" % json.encode(notice) for notice in notices)])
