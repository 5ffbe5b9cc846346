"""An event as the log takes it and gives it back."""

from enum import IntEnum
from typing import Literal, NamedTuple

from msgspec import Struct, json

from runs.models import Run
from telemetry.sources.facts import Facts, Fields

LINE_CHARACTERS = 300
# This is the type of an event whose stored facts can no longer be read.
DAMAGED = "damaged"
# Shown in a transcript though they take no part in a turn. Type: how it is marked.
REMARKS = {
    "score": "score",
    "client.dropped": "dropped",
    **dict.fromkeys(("recording_started", "recording_stopped", "recording_failed"), "recording"),
}


class Depth(IntEnum):
    """How much of each event to read. Each includes those before it, and what is not read is None."""

    FACTS = 1
    TEXTS = 2
    CONTENT = 3


class Event(Struct, array_like=True, gc=False):
    """The first four fields are stored by position."""

    facts: Facts
    # The keyed hash of the sender's event id.
    key: int | None
    ts: float
    # Its place among turns, in microseconds.
    at: int = 0
    seq: int = 0
    # Which facts do not count, as `runs.formats.records.Muted` bits.
    muted: int = 0
    # As JSON. This and the texts are None once they have expired.
    content: bytes | None = None
    user_text: str | None = None
    agent_text: str | None = None
    error_text: str | None = None

    @property
    def end(self) -> float:
        span = self.facts.span
        return self.ts + span.duration_ms / 1000 if span and span.duration_ms else self.ts

    @property
    def line(self) -> tuple[int, int, Literal["user", "agent"], str]:
        """What a run keeps of the latest thing said, so that listing it opens no block."""
        text = self.agent_text or self.user_text or ""
        return self.at, self.seq, "agent" if self.agent_text else "user", text[:LINE_CHARACTERS]

    @property
    def fields(self) -> Fields | None:
        """Decodes its content anew. Damage that the block's compression did not notice makes it None too."""
        try:
            return None if self.content is None else json.decode(self.content, type=Fields)
        except ValueError:
            return None


class Texts(NamedTuple):
    user: str | None = None
    agent: str | None = None
    error: str | None = None


# Events of several runs, each run's in order.
Batch = dict[Run, list[Event]]
# A run's primary key and a seq.
EventRef = tuple[int, int]
# A run's primary key, a first seq and a last one.
SeqRange = tuple[int, int, int]
