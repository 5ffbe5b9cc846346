"""Finding something that was said, without decoding the facts of the events around it."""

from collections.abc import Callable, Collection
from typing import Literal, NamedTuple

from runs.store.log.blocks import Row, events_in, selected, texts_in
from runs.store.log.events import Depth, SeqRange
from runs.store.log.reading import blocks_holding


class Said(NamedTuple):
    seq: int
    ts: float
    role: Literal["user", "agent"]
    text: str


def first_said(ranges: Collection[SeqRange], is_wanted: Callable[[str], bool]) -> dict[int, Said]:
    """Gives each run's first line that `is_wanted` accepts in the blocks that hold these ranges, if it has one."""
    found = {}
    for run_id, rows in blocks_holding(ranges, selected(Depth.TEXTS)).items():
        for row in rows:
            if said := _first_in(row, is_wanted):
                found[run_id] = said
                break
    return found


def _first_in(row: Row, is_wanted: Callable[[str], bool]) -> Said | None:
    for index, (user, agent, _) in enumerate(texts_in(row)):
        if text := (user if user and is_wanted(user) else agent if agent and is_wanted(agent) else None):
            event = events_in(row)[index]
            return Said(event.seq, event.ts, "user" if text is user else "agent", text)
    return None
