"""Scores whose values are free text. The text is content, so facts say only that there is one."""

from msgspec.structs import replace

from runs.derive.score_labels import charted_name
from runs.formats.records import Tally
from runs.store import log
from runs.store.log import Batch, Depth, Event
from telemetry.sources.facts import Facts
from telemetry.sources.scores import TEXT_NOTE, is_free_text

# A run shows this much of a score's text. The event holds all of it.
SHOWN_CHARACTERS = 1_000


def without_score_text(facts: Facts) -> Facts:
    """Earlier releases stored free text among a score's facts. Any other facts are returned as the same object."""
    notes = dict(facts.notes)
    if "score" not in notes or not is_free_text(notes.get("value")):
        return facts
    measures = tuple((charted_name(metric), value) for metric, value in facts.measures)
    return replace(facts, notes=(("score", notes["score"]), TEXT_NOTE), measures=measures)


def take_score_text(tally: Tally, score: str, event: Event) -> None:
    """Keeps the text of a score's latest event in the tally, so that lists read no block."""
    text = (event.fields or {}).get("value") if TEXT_NOTE in event.facts.notes else None
    if isinstance(text, str):
        tally.score_texts[score] = event.seq, text[:SHOWN_CHARACTERS].replace("\0", "")
    else:
        tally.score_texts.pop(score, None)


def load_score_texts(batch: Batch) -> None:
    """Gives their content to the scores with a text, among events that were read without it."""
    scores = {(run.pk, e.seq): e for run, events in batch.items() for e in events if TEXT_NOTE in e.facts.notes}
    for ref, whole in log.events_at(scores, Depth.CONTENT).items():
        scores[ref].content = whole.content
