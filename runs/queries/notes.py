"""What is marked in place in a transcript: tool calls, recordings, scores and dropped events."""

from bisect import bisect_right
from typing import Literal, TypedDict

from runs.derive.records import Mark
from runs.models import Run, Turn
from runs.packing import unpack_facts
from runs.queries.events import LoggedEvent, event_of, events_between
from runs.queries.sql import rows_of
from telemetry.sources.facts import Fields
from tenants.access import Access

Kind = Literal["tool", "recording", "dropped", "score"]

MOST_PER_TURN = 100
KIND_OF_TYPE: dict[str, Kind] = {
    "score": "score",
    "client.dropped": "dropped",
    **dict.fromkeys(("recording_started", "recording_stopped", "recording_failed"), "recording"),
}
# These take no part in a turn, so no mark names them. Packed facts begin with the type, which lets Postgres pass over
# the rest of a long log.
UNMARKED = """
    SELECT seq, at FROM runs_event WHERE run_id = %(run)s AND at >= %(first)s AND at < %(last)s
    AND substring(packed_facts FOR 24) LIKE ANY (%(types)s::bytea[])
"""


class Note(TypedDict):
    kind: Kind
    # The tool, for a tool call.
    name: str | None
    duration_ms: float | None
    event: Fields


def notes_of(
    access: Access, run: Run, turns: list[Turn], from_start: bool, following: Turn | None
) -> list[tuple[list[Note], int]]:
    """Each turn's notes, and how many more it has. What came before the first turn is shown with it."""
    if not turns:
        return []
    places = [{mark.seq: mark.at for mark in _tool_calls(turn.marks)} for turn in turns]
    starts = [turn.at for turn in turns]
    params = {
        "run": run.pk,
        "first": -(2**62) if from_start else starts[0],
        "last": following.at if following else 2**62,
        "types": [b"%%%b%%" % name.encode() for name in KIND_OF_TYPE],
    }
    for seq, at in rows_of(UNMARKED, params):
        places[max(0, bisect_right(starts, at) - 1)][seq] = at
    shown = [sorted(found, key=found.__getitem__)[:MOST_PER_TURN] for found in places]
    events = events_between([(run.pk, seq, seq) for seqs in shown for seq in seqs])
    notes = {event.seq: note for event in events if (note := _note(access, run, event))}
    return [
        ([notes[seq] for seq in seqs if seq in notes], len(found) - len(seqs))
        for seqs, found in zip(shown, places, strict=True)
    ]


def _tool_calls(marks: list[Mark]) -> list[Mark]:
    """The history sent at the end repeats the calls that were reported live."""
    calls = [(mark, mark.moment) for mark in marks if mark.moment and mark.moment.tools]
    live = {tool for _, moment in calls if not moment.recalled for tool in moment.tools}
    return [mark for mark, moment in calls if not (moment.recalled and live.issuperset(moment.tools))]


def _note(access: Access, run: Run, event: LoggedEvent) -> Note | None:
    facts = unpack_facts(event.packed_facts)
    tools = facts.moment.tools if facts.moment else ()
    kind = "tool" if tools else KIND_OF_TYPE.get(facts.type)
    if kind is None:
        return None
    return {
        "kind": kind,
        "name": ", ".join(tools) or None,
        "duration_ms": next((stage.ms for stage in facts.stages if stage.name == "tool"), None),
        "event": event_of(access, run, event),
    }
