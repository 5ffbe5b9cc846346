"""Cutting work into pieces small enough to do while the tenant's drains wait."""

from collections.abc import Iterator

from django.db.models import QuerySet

from runs.models import Run

RUNS_AT_ONCE = 100
EVENTS_AT_ONCE = 3_000


def first_batch(runs: QuerySet[Run]) -> list[Run]:
    """Some of the first runs, which are small together, or else one large run."""
    batch: list[Run] = []
    events = 0
    for run in runs[:RUNS_AT_ONCE]:
        events += run.event_count
        if batch and events > EVENTS_AT_ONCE:
            break
        batch.append(run)
    return batch


def is_large(run: Run) -> bool:
    return run.event_count > EVENTS_AT_ONCE


def in_groups(ids: list[int]) -> Iterator[list[int]]:
    return (ids[start : start + RUNS_AT_ONCE] for start in range(0, len(ids), RUNS_AT_ONCE))
