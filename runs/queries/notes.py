"""What is marked in place in a transcript: tool calls, recordings, scores and dropped events."""

from bisect import bisect_right
from typing import TypedDict

from runs.log import REMARKS
from runs.models import Event, Run, Turn
from runs.queries.events import LoggedEvent, event_of, events_between
from telemetry.sources.facts import Fields
from tenants.access import Access

MOST_PER_TURN = 100


class Note(TypedDict):
    # tool, recording, dropped or score.
    kind: str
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
    places = [{mark.seq: mark.at for mark in turn.marks if mark.moment and mark.moment.tools} for turn in turns]
    starts = [turn.at for turn in turns]
    remarks = Event.objects.filter(run=run, is_remark=True)
    remarks = remarks if from_start else remarks.filter(at__gte=starts[0])
    for seq, at in (remarks.filter(at__lt=following.at) if following else remarks).values_list("seq", "at"):
        places[max(0, bisect_right(starts, at) - 1)][seq] = at
    shown = [sorted(found, key=found.__getitem__)[:MOST_PER_TURN] for found in places]
    events = events_between([(run.pk, seq, seq) for seqs in shown for seq in seqs])
    notes = {event.seq: note for event in events if (note := _note(access, run, event))}
    return [
        ([notes[seq] for seq in seqs if seq in notes], len(found) - len(seqs))
        for seqs, found in zip(shown, places, strict=True)
    ]


def _note(access: Access, run: Run, event: LoggedEvent) -> Note | None:
    facts = event.facts
    tools = facts.moment.tools if facts.moment else ()
    kind = "tool" if tools else REMARKS.get(facts.type)
    if kind is None:
        return None
    return {
        "kind": kind,
        "name": ", ".join(tools) or None,
        "duration_ms": next((stage.ms for stage in facts.stages if stage.name == "tool"), None),
        "event": event_of(access, run, event),
    }
