"""Appending a tenant's arrivals to their runs' logs, in inbox order, and deriving what follows from them."""

import time
from collections import defaultdict

from runs.derive.advance import advance
from runs.derive.replay import take_labels_and_replay
from runs.models import Run
from runs.pipeline.arrivals import Arrival
from runs.pipeline.naming import Naming
from runs.pipeline.settling import Settler
from runs.store import log
from runs.store.log import Batch
from runs.store.revision import Revision
from telemetry.inbox.counts import Outcomes
from telemetry.limits import MAX_EVENTS_PER_RUN
from telemetry.models import Outcome

RUN_IS_FULL = f"The run already holds {MAX_EVENTS_PER_RUN:,} events, the most that one can."
RUN_WAS_ERASED = "The run was erased."
ALL_BITS = 0xFF


def append(revision: Revision, arrivals: list[Arrival]) -> Outcomes:
    naming = Naming(revision, arrivals)
    outcomes = Outcomes({(Outcome.REFUSED, RUN_WAS_ERASED): naming.erased})
    stored = _stored_keys(naming)
    settler = Settler(revision)
    batch: Batch = {}
    now, accepted = time.time(), 0
    for run, theirs in naming.arrivals.items():
        held, merged = stored[run.id], naming.merged.get(run, [])
        moved = [event for _, events in merged for event in events if _is_first(held, event.key)]
        events = _without_heartbeats(run, theirs)
        admitted = _admit(run, events, held, outcomes)
        if admitted or merged or len(events) < len(theirs):
            run.seen_at = now
            batch[run] = settler.settle(run, admitted, [other for other, _ in merged], moved)
            accepted += len(admitted)
    outcomes[Outcome.ACCEPTED, ""] = accepted
    log.update_muted(settler.closed, keep=ALL_BITS)
    take_labels_and_replay(revision, batch)
    advance(revision.tenant, revision.observed, batch)
    log.append(revision.tenant.pk, batch)
    for run in batch:
        revision.changed(run)
    return outcomes


def _stored_keys(naming: Naming) -> dict[int, set[int]]:
    """Those of the arriving keys that each run holds already."""
    wanted = {}
    for run, arrivals in naming.arrivals.items():
        if run.event_count:
            keys = wanted[run] = [key for arrival in arrivals if (key := arrival.event.key) is not None]
            for _, events in naming.merged.get(run, ()):
                keys += [event.key for event in events if event.key is not None]
    stored = defaultdict(set)
    for run_id, key in log.find_keys(wanted):
        stored[run_id].add(key)
    return stored


def _is_first(held: set[int], key: int | None) -> bool:
    if key in held:
        return False
    if key is not None:
        held.add(key)
    return True


def _without_heartbeats(run: Run, arrivals: list[Arrival]) -> list[Arrival]:
    events = []
    for arrival in arrivals:
        if beat := arrival.reading.heartbeat:
            run.beat_interval = beat.interval or run.beat_interval
            if beat.state and beat.state != run.state:
                run.state, run.state_since = beat.state, arrival.event.ts
        else:
            events.append(arrival)
    return events


def _admit(run: Run, arrivals: list[Arrival], held: set[int], outcomes: Outcomes) -> list[Arrival]:
    """Those that are to be stored: no repeat, and none past the limit."""
    new = [arrival for arrival in arrivals if _is_first(held, arrival.event.key)]
    admitted = new[: max(0, MAX_EVENTS_PER_RUN - run.event_count)]
    if len(admitted) < len(arrivals):
        outcomes[Outcome.DUPLICATE, ""] += len(arrivals) - len(new)
        outcomes[Outcome.REFUSED, RUN_IS_FULL] += len(new) - len(admitted)
    return admitted
