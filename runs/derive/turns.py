"""Refolding the turns that new marks touch, and their neighbours."""

import math
from collections import defaultdict
from typing import NamedTuple

from runs import packing
from runs.derive.cutting import cut
from runs.derive.fold import Outcome, began_at, outcome_of
from runs.derive.ledger import Ledger
from runs.derive.records import Mark, Muted
from runs.derive.samples import Sample, turn_samples
from runs.log import Logged
from runs.models import Run, Status
from runs.times import END_OF_TIME, plausible
from telemetry.postgres import copy_rows, integers, query, rows_at

RECENT_TURNS = 24
# Turns that begin in the same microsecond are stored a microsecond apart, so a window reaches a little further.
TIED_MICROSECONDS = 1_000
TYPES = ["int8", "int8", "float8", "float8", "float8", "bool", "bool", "bool", "bool", "bytea"]


class TurnRow(NamedTuple):
    run_id: int
    at: int
    ts: float
    followed_at: float | None
    wait_ms: float | None
    caller_follows: bool
    counted: bool
    unanswered: bool
    interrupted: bool
    packed_marks: bytes

    def samples(self) -> list[Sample]:
        return turn_samples(self.ts, self.wait_ms, self.unanswered, self.interrupted) if self.counted else []


COLUMNS = ", ".join(TurnRow._fields)


def mark_of(event: Logged) -> Mark | None:
    facts, muted = event.facts, event.muted
    if muted & Muted.RESTATED or not (facts.moment or facts.stages or facts.usage or facts.error):
        return None
    is_span = facts.trace is not None and facts.span is not None
    return Mark(
        event.at,
        event.seq,
        event.key if is_span else None,
        event.end if is_span else event.ts,
        facts.moment,
        facts.stages,
        None if muted & Muted.USAGE else facts.usage,
        None if muted & Muted.ERROR else facts.error,
    )


def refold(ledger: Ledger, marks: dict[Run, list[Mark]], end_moved: set[Run]) -> None:
    """A mark replaces a stored one with the same seq. Where a run's end has moved, its last turn is judged again."""
    windows = {run: _window(marks.get(run, []), run in end_moved) for run in marks.keys() | end_moved}
    stored = _read_windows({run.pk: window for run, window in windows.items() if run.tally.derived_seq})
    outdated: list[TurnRow] = []
    written: list[TurnRow] = []
    lost_their_worst = []
    for run in windows:
        old = stored.get(run.pk, [])
        new = _recut(run, old, marks.get(run, []))
        gone, made = (_without(old, new), _without(new, old)) if old else (old, new)
        _recount(ledger, run, gone, made)
        if _update_worst_wait(run, gone, made):
            lost_their_worst.append(run)
        outdated += gone
        written += made
    _write(outdated, written)
    for run in lost_their_worst:
        [(run.worst_wait_ms,)] = query("SELECT max(wait_ms) FROM runs_turn WHERE run_id = %s", run.pk)


def stored_turns(run_ids: list[int]) -> list[TurnRow]:
    """Without their marks."""
    columns = COLUMNS.replace("packed_marks", "''::bytea")
    rows = query(f"SELECT {columns} FROM runs_turn WHERE run_id = ANY (%s::int8[])", integers(run_ids))
    return [TurnRow(*row) for row in rows]


def _without(rows: list[TurnRow], others: list[TurnRow]) -> list[TurnRow]:
    by_position = {row.at: row for row in others}
    return [row for row in rows if by_position.get(row.at) != row]


def _window(marks: list[Mark], to_the_end: bool) -> tuple[int, int]:
    positions = [mark.at for mark in marks] or [END_OF_TIME]
    return min(positions), END_OF_TIME if to_the_end else max(positions) + TIED_MICROSECONDS


def _read_windows(windows: dict[int, tuple[int, int]]) -> dict[int, list[TurnRow]]:
    turns: dict[int, list[TurnRow]] = defaultdict(list)
    if not windows:
        return turns
    rows = query(
        f"""
        SELECT turn.* FROM unnest(%s::int8[], %s::int8[], %s::int8[]) AS wanted (run, low, high), LATERAL (
            (SELECT {COLUMNS} FROM runs_turn WHERE run_id = run AND at <= low ORDER BY at DESC LIMIT 2)
            UNION ALL (SELECT {COLUMNS} FROM runs_turn WHERE run_id = run AND at > low AND at <= high)
            UNION ALL (SELECT {COLUMNS} FROM runs_turn WHERE run_id = run AND at > high ORDER BY at LIMIT 1)
        ) AS turn ORDER BY run_id, at
        """,
        integers(windows),
        integers(low for low, _ in windows.values()),
        integers(high for _, high in windows.values()),
    )
    for row in rows:
        turns[row[0]].append(TurnRow(*row))
    return turns


def _recut(run: Run, old: list[TurnRow], new_marks: list[Mark]) -> list[TurnRow]:
    marks = {mark.seq: mark for row in old for mark in packing.unpack_marks(row.packed_marks)}
    marks.update({mark.seq: mark for mark in new_marks})
    turns = cut(list(marks.values()))
    is_last = not (old and old[-1].caller_follows)
    endings: list[tuple[float | None, bool]] = [(began_at(turn), True) for turn in turns[1:]]
    endings.append((_ended_at(run), False) if is_last else (old[-1].followed_at, True))
    rows: list[TurnRow] = []
    for turn, (followed_at, caller_follows) in zip(turns, endings, strict=False):
        outcome = outcome_of(turn, followed_at, caller_follows)
        at = max(turn[0].at, rows[-1].at + 1) if rows else _first_position(turn[0], old)
        ts = plausible(at / 1e6, run.seen_at) or run.arrived_at
        figures = (outcome.counted, outcome.unanswered, outcome.interrupted, packing.pack(turn))
        rows.append(TurnRow(run.pk, at, ts, followed_at, outcome.wait_ms, caller_follows, *figures))
    if is_last and turns:
        _note_last_turn(run, turns[-1], outcome)
    return rows


def _first_position(first: Mark, old: list[TurnRow]) -> int:
    """A turn that was moved aside for a tie stays there, since its twin may lie outside this window."""
    return old[0].at if old and 0 < old[0].at - first.at <= TIED_MICROSECONDS and len(old) > 1 else first.at


def _ended_at(run: Run) -> float | None:
    return math.inf if run.status == Status.LOST else run.ended_at


def _note_last_turn(run: Run, marks: list[Mark], outcome: Outcome) -> None:
    run.tally.last_turn_failed = outcome.failed and outcome.counted
    run.tally.waiting = None
    if outcome.waiting_since is not None and run.status == Status.RUNNING and run.ended_at is None:
        stages = [stage.name for mark in marks for stage in mark.stages]
        run.tally.waiting = (outcome.waiting_since, stages[-1] if stages else None)


def _recount(ledger: Ledger, run: Run, gone: list[TurnRow], made: list[TurnRow]) -> None:
    tally = run.tally
    assert tally.series_labels is not None
    before = [sample for row in gone for sample in row.samples()]
    ledger.replace(tally.series_labels, before, [sample for row in made for sample in row.samples()])
    recent = {turn[0]: turn for turn in tally.recent_turns}
    for row in gone:
        run.turn_count -= row.counted
        run.unanswered_count -= row.unanswered
        recent.pop(row.at, None)
    for row in made:
        run.turn_count += row.counted
        run.unanswered_count += row.unanswered
        if row.counted:
            recent[row.at] = (row.at, row.wait_ms, row.unanswered)
    tally.recent_turns = sorted(recent.values())[-RECENT_TURNS:]


def _update_worst_wait(run: Run, gone: list[TurnRow], made: list[TurnRow]) -> bool:
    """True if the worst wait itself has gone, so that the next worst must be looked up."""
    worst = max((row.wait_ms for row in made if row.wait_ms is not None), default=None)
    if worst is not None and (run.worst_wait_ms is None or worst >= run.worst_wait_ms):
        run.worst_wait_ms = worst
        return False
    return run.worst_wait_ms is not None and any(row.wait_ms == run.worst_wait_ms for row in gone)


def _write(outdated: list[TurnRow], written: list[TurnRow]) -> None:
    if outdated:
        query(
            "DELETE FROM runs_turn WHERE " + rows_at("runs_turn", run_id="int8", at="int8"),
            integers(row.run_id for row in outdated),
            integers(row.at for row in outdated),
        )
    if written:
        copy_rows("runs_turn", dict(zip(TurnRow._fields, TYPES, strict=True)), written)
