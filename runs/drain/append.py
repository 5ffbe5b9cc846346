"""Appending a tenant's arrivals to their runs' logs, in inbox order, and deriving what follows from them."""

import time

from runs import log
from runs.derive.advance import advance
from runs.derive.replay import take_labels_and_replay
from runs.drain.arrivals import Arrival
from runs.drain.naming import Naming
from runs.drain.settling import Settler
from runs.log import Batch
from runs.models import Run
from runs.revision import Revision
from telemetry.counts import Outcomes
from telemetry.limits import MAX_EVENTS_PER_RUN
from telemetry.models import Outcome

RUN_IS_FULL = f"The run already holds {MAX_EVENTS_PER_RUN:,} events, the most that one can."
RUN_WAS_ERASED = "The run was erased."
ALL_BITS = 0xFF


def append(revision: Revision, arrivals: list[Arrival]) -> Outcomes:
    naming = Naming(revision, arrivals)
    outcomes = Outcomes({(Outcome.REFUSED, RUN_WAS_ERASED): naming.erased})
    held = _stored_keys(naming)
    settler = Settler(revision)
    batch: Batch = {}
    now = time.time()
    for run, theirs in naming.arrivals.items():
        merged = naming.merged.get(run, [])
        moved = [event for _, events in merged for event in events if _is_first(held, run.pk, event.key)]
        admitted = _admit(run, theirs, held, outcomes)
        if admitted or merged or any(arrival.reading.heartbeat for arrival in theirs):
            run.seen_at = now
            batch[run] = settler.settle(run, admitted, [other for other, _ in merged], moved)
    log.update_muted(settler.closed, keep=ALL_BITS)
    take_labels_and_replay(revision, batch)
    advance(revision.tenant, revision.observed, batch)
    log.append(revision.tenant.pk, batch)
    for run in batch:
        revision.changed(run)
    return outcomes


def _stored_keys(naming: Naming) -> set[tuple[int, int]]:
    keys = {}
    for run, arrivals in naming.arrivals.items():
        if run.event_count:
            moved = [event for _, events in naming.merged.get(run, []) for event in events]
            keys[run] = [e.key for e in moved + [arrival.event for arrival in arrivals] if e.key is not None]
    return set(log.find_keys(keys))


def _is_first(held: set[tuple[int, int]], run_id: int, key: int | None) -> bool:
    if key is None:
        return True
    if (run_id, key) in held:
        return False
    held.add((run_id, key))
    return True


def _admit(run: Run, arrivals: list[Arrival], held: set[tuple[int, int]], outcomes: Outcomes) -> list[Arrival]:
    """Those that are to be stored: no heartbeat, no repeat, and none past the limit."""
    events = []
    for arrival in arrivals:
        if beat := arrival.reading.heartbeat:
            run.beat_interval = beat.interval or run.beat_interval
            if beat.state and beat.state != run.state:
                run.state, run.state_since = beat.state, arrival.event.ts
        else:
            events.append(arrival)
    run_id = run.pk
    new = [arrival for arrival in events if _is_first(held, run_id, arrival.event.key)]
    admitted = new[: max(0, MAX_EVENTS_PER_RUN - run.event_count)]
    outcomes[Outcome.ACCEPTED, ""] += len(admitted)
    if len(admitted) < len(events):
        outcomes[Outcome.DUPLICATE, ""] += len(events) - len(new)
        outcomes[Outcome.REFUSED, RUN_IS_FULL] += len(new) - len(admitted)
    return admitted
