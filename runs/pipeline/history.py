"""Aligning the history that a sender posts at the end with the live transcript, so that no line is shown twice."""

from bisect import bisect_right
from collections.abc import Callable
from operator import attrgetter
from typing import NamedTuple

from msgspec import structs

from runs.models import Run
from runs.pipeline.memory import Memory
from runs.store import log
from runs.store.log import Event
from runs.store.words import words_of

# A history item that precedes the whole live transcript is placed this far before the caller's first line.
LEAD_MICROSECONDS = 10_000
# A history item is looked for in this many live lines after the previous item. Further on, equal words belong to
# another turn.
LINES_SEARCHED = 8


class LiveLine(NamedTuple):
    at: int
    by_caller: bool
    words: list[bytes]


class LiveTranscript:
    def __init__(self, run: Run, new_events: list[Event], redact: Callable[[str], str], after: int) -> None:
        """Loads the lines after the position `after`. History only moves forward, so it needs no earlier ones."""
        said = [*log.said_after(run, after), *new_events]
        self._redact = redact
        self._lines = sorted(
            LiveLine(event.at, by_caller, words_of(redact(text)))
            for event in said
            for by_caller, text in ((True, event.user_text), (False, event.agent_text))
            if text
        )

    def place(self, memory: Memory, event: Event, claimed_at: int | None) -> None:
        """Sets a history item's `at`. A caller's line or a tool failure that was reported live is not counted again."""
        ahead = self._lines[bisect_right(self._lines, memory.recalled_at, key=attrgetter("at")) :]
        text, by_caller = event.user_text or event.agent_text, bool(event.user_text)
        live = _live_match(ahead, by_caller, words_of(self._redact(text))) if text else None
        if live is None:
            event.at = _place_between(memory, ahead, by_caller, claimed_at)
        else:
            event.at = live.at
        memory.recalled_at = event.at
        if event.facts.error == "tool" and memory.tool_errors:
            memory.tool_errors -= 1
            event.facts.error = None
        if by_caller and live:
            event.facts.moment = event.user_text = None
        elif by_caller and event.facts.moment:
            event.facts.moment = structs.replace(event.facts.moment, opens="history")


def _live_match(ahead: list[LiveLine], by_caller: bool, words: list[bytes]) -> LiveLine | None:
    """Finds the last live report of the same utterance. An interrupted reply matches the beginning of a live one."""
    live = None
    for line in ahead[:LINES_SEARCHED] if by_caller else _until_caller(ahead):
        if line.by_caller == by_caller and (line.words if by_caller else line.words[: len(words)]) == words:
            if live and not by_caller:
                break
            live = line
        elif live:
            break
    return live


def _until_caller(lines: list[LiveLine]) -> list[LiveLine]:
    return lines[: next((index for index, line in enumerate(lines) if line.by_caller), len(lines))]


def _place_between(memory: Memory, ahead: list[LiveLine], by_caller: bool, claimed_at: int | None) -> int:
    """Gives the position of a history item that matches no live line.

    That is its own time if it has one, but always after the previous item, and for a reply before the caller's next
    line.
    """
    next_caller = next((line.at for line in ahead if line.by_caller), None)
    if claimed_at is None:
        first = next_caller - LEAD_MICROSECONDS if next_caller else memory.last_at + 1
        return memory.recalled_at + 1 if memory.recalled_at else first
    if next_caller is not None and not by_caller and claimed_at >= next_caller:
        return memory.recalled_at + 1 if memory.recalled_at else next_caller - LEAD_MICROSECONDS
    return max(claimed_at, memory.recalled_at + 1)
