"""Computing again the turns that new marks touch, and their neighbours."""

import math

from msgspec import Struct

from runs.derive.cutting import LOOK_AHEAD, cut, is_decided_alone
from runs.derive.fold import TurnOutcome, began_at, outcome_of
from runs.derive.samples import turn_samples
from runs.derive.turn_rows import Window, replace_turns, turns_around, worst_wait
from runs.formats import packing
from runs.formats.records import Mark, Muted, TurnRecord
from runs.formats.times import END_OF_TIME, plausible
from runs.models import Run, Status
from runs.store.ledger import Ledger
from runs.store.log import Event

RECENT_TURNS = 24
# Turns that begin in the same microsecond are stored a microsecond apart, so a window reaches a little further.
TIED_MICROSECONDS = 1_000


class TurnChange(Struct, gc=False):
    run: Run
    # Each of these marks replaces any stored one with the same seq.
    marks: list[Mark]
    # This is set if the run's end has changed, so that its last turn must be judged again.
    end_moved: bool


class StoredTurns(Struct, gc=False):
    """The turns that a change can affect, and their marks."""

    rows: list[TurnRecord]
    marks: list[Mark]


NONE_STORED = StoredTurns([], [])


def marks_of(events: list[Event]) -> list[Mark]:
    marks = []
    for event in events:
        facts, muted = event.facts, event.muted
        if (facts.moment or facts.stages or facts.usage or facts.error) and not muted & Muted.RESTATED:
            key, end = (event.key, event.end) if facts.trace is not None and facts.span else (None, event.ts)
            usage, error = None if muted & Muted.USAGE else facts.usage, None if muted & Muted.ERROR else facts.error
            marks.append(Mark(event.at, event.seq, key, end, facts.moment, facts.stages, usage, error))
    return marks


def refold(ledger: Ledger, changes: list[TurnChange]) -> None:
    stored = _read([_window(change) for change in changes if change.run.tally.derived_seq])
    outdated: list[TurnRecord] = []
    written: list[TurnRecord] = []
    lost_their_worst = []
    for change in changes:
        run = change.run
        old, turns = _recut(stored.get(run.id, NONE_STORED), change.marks)
        gone, made = _differences(old, _rows_of(run, old, turns))
        _recount(ledger, run, gone, made)
        if _update_worst_wait(run, gone, made):
            lost_their_worst.append(run)
        outdated += gone
        written += made
    replace_turns(outdated, written)
    for run in lost_their_worst:
        run.worst_wait_ms = worst_wait(run.id)


def _window(change: TurnChange) -> Window:
    positions = [mark.at for mark in change.marks] or [END_OF_TIME]
    return change.run.id, min(positions), END_OF_TIME if change.end_moved else max(positions) + TIED_MICROSECONDS


def _read(windows: list[Window]) -> dict[int, StoredTurns]:
    """Loads the turns around each window, and more of them where the marks outside could move a turn's beginning."""
    stored = {run_id: _unpacked(rows) for run_id, rows in turns_around(windows, before=1).items()}
    unsure = [(pk, low, high) for pk, low, high in windows if pk in stored and not _has_firm_edges(stored[pk], low)]
    wider = turns_around(unsure, before=LOOK_AHEAD + 2, after=LOOK_AHEAD)
    return stored | {run_id: _unpacked(rows) for run_id, rows in wider.items()}


def _unpacked(rows: list[TurnRecord]) -> StoredTurns:
    return StoredTurns(rows, [mark for row in rows for mark in packing.unpack_marks(row.packed_marks)])


def _has_firm_edges(stored: StoredTurns, low: int) -> bool:
    rows, marks = stored.rows, stored.marks
    if rows[-1].caller_follows and not is_decided_alone(packing.unpack_marks(rows[-1].packed_marks)[0]):
        return False
    is_out_of_reach = len(marks) > LOOK_AHEAD and marks[LOOK_AHEAD].at < low
    return rows[0].at > low or (rows[0].at == marks[0].at < low and (is_out_of_reach or is_decided_alone(marks[0])))


def _differences(old: list[TurnRecord], new: list[TurnRecord]) -> tuple[list[TurnRecord], list[TurnRecord]]:
    if not old:
        return old, new
    by_position = {row.at: row for row in old}
    unchanged = {row.at for row in new if by_position.get(row.at) == row}
    return [row for row in old if row.at not in unchanged], [row for row in new if row.at not in unchanged]


def _recut(stored: StoredTurns, new_marks: list[Mark]) -> tuple[list[TurnRecord], list[list[Mark]]]:
    """Returns the stored turns, and the marks of the turns that replace them.

    If the last turn now begins at another mark, later turns may move too, so more are loaded and cut again.
    """
    old = stored.rows
    turns = cut(list({mark.seq: mark for mark in stored.marks + new_marks}.values()))
    if old and old[-1].caller_follows and not _end_alike(old, turns):
        run_id = old[0].run_id
        wider = turns_around([(run_id, old[0].at, old[-1].at)], before=1, after=len(old))[run_id]
        if len(wider) > len(old):
            return _recut(_unpacked(wider), new_marks)
    return old, turns


def _end_alike(old: list[TurnRecord], turns: list[list[Mark]]) -> bool:
    """Says whether the last turns begin at the same marks as before.

    `cut` sees nothing beyond the last mark that it is given, so all turns within `LOOK_AHEAD` of the end are compared.
    """
    firsts = [packing.unpack_marks(row.packed_marks)[0] for row in old[-LOOK_AHEAD:]]
    seqs = [first.seq for first in (firsts[-1:] if is_decided_alone(firsts[-1]) else firsts)]
    return seqs == [turn[0].seq for turn in turns[-len(seqs) :]]


def _rows_of(run: Run, old: list[TurnRecord], turns: list[list[Mark]]) -> list[TurnRecord]:
    is_last = not (old and old[-1].caller_follows)
    endings: list[tuple[float | None, bool]] = [(began_at(turn), True) for turn in turns[1:]]
    endings.append((_ended_at(run), False) if is_last else (old[-1].followed_at, True))
    rows: list[TurnRecord] = []
    for turn, (followed_at, caller_follows) in zip(turns, endings, strict=False):
        outcome = outcome_of(turn, followed_at, caller_follows)
        at = max(turn[0].at, rows[-1].at + 1) if rows else _first_position(turn[0], old)
        ts = plausible(at / 1e6, run.seen_at) or run.arrived_at
        figures = (outcome.counted, outcome.unanswered, outcome.interrupted, packing.pack(turn))
        rows.append(TurnRecord(run.id, at, ts, followed_at, outcome.wait_ms, caller_follows, *figures))
    if is_last and turns:
        _note_last_turn(run, turns[-1], outcome)
    return rows


def _first_position(first: Mark, old: list[TurnRecord]) -> int:
    """A turn whose `at` was raised to break a tie keeps it, since the turn that it tied with may not be loaded."""
    return old[0].at if old and 0 < old[0].at - first.at <= TIED_MICROSECONDS and len(old) > 1 else first.at


def _ended_at(run: Run) -> float | None:
    return math.inf if run.status == Status.LOST else run.ended_at


def _note_last_turn(run: Run, marks: list[Mark], outcome: TurnOutcome) -> None:
    run.tally.last_turn_failed = outcome.failed and outcome.counted
    run.tally.waiting = None
    if outcome.waiting_since is not None and run.status == Status.RUNNING and run.ended_at is None:
        stages = [stage.name for mark in marks for stage in mark.stages]
        run.tally.waiting = (outcome.waiting_since, stages[-1] if stages else None)


def _recount(ledger: Ledger, run: Run, gone: list[TurnRecord], made: list[TurnRecord]) -> None:
    tally = run.tally
    assert tally.series_labels is not None
    ledger.replace(tally.series_labels, turn_samples(gone), turn_samples(made))
    recent, turns, unanswered = tally.recent_turns, run.turn_count, run.unanswered_count
    for row in gone:
        turns, unanswered = turns - row.counted, unanswered - row.unanswered
        if (shown := (row.at, row.wait_ms, row.unanswered)) in recent:
            recent.remove(shown)
    for row in made:
        turns, unanswered = turns + row.counted, unanswered + row.unanswered
        if row.counted:
            recent.append((row.at, row.wait_ms, row.unanswered))
    run.turn_count, run.unanswered_count = turns, unanswered
    recent.sort()
    del recent[:-RECENT_TURNS]


def _update_worst_wait(run: Run, gone: list[TurnRecord], made: list[TurnRecord]) -> bool:
    """Returns True if the turn with the worst wait is gone, so that the next worst must be looked up."""
    waits, worst = [row.wait_ms for row in made if row.wait_ms is not None], run.worst_wait_ms
    if waits and (worst is None or max(waits) >= worst):
        run.worst_wait_ms = max(waits)
        return False
    return worst is not None and worst in [row.wait_ms for row in gone]
