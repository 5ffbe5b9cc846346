"""Cutting work into pieces small enough to do while the tenant's drains wait."""

import logging
from collections.abc import Callable, Iterator
from typing import TypeVar

from django.db.models import QuerySet

from common.outages import is_outage
from runs.models import Run
from tenants.keycheck import is_damage
from tenants.vault import WrongKey

logger = logging.getLogger(__name__)

T = TypeVar("T")
RUNS_AT_ONCE = 100
EVENTS_AT_ONCE = 3_000


def first_batch(runs: QuerySet[Run]) -> list[Run]:
    """Gives as many of the first runs as fit within both limits, or else one large run."""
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


def in_groups(items: list[T]) -> Iterator[list[T]]:
    return (items[start : start + RUNS_AT_ONCE] for start in range(0, len(items), RUNS_AT_ONCE))


class FailureIsolator:
    """Does work on batches so that a run on which it fails holds up no other. The work must be safe to repeat."""

    def __init__(self) -> None:
        # These are the primary keys of the runs on which the work failed.
        self.failed: list[int] = []

    def run(self, work: Callable[[list[Run]], int], batch: list[Run]) -> int:
        """Returns the sum of what the work returned."""
        try:
            return work(batch)
        except Exception as error:
            if is_outage(error) or (isinstance(error, WrongKey) and not is_damage(error)):
                raise
            if len(batch) == 1:
                # Only the first failure logs its traceback, since every run may fail in the same way.
                logger.error("Run number %d was skipped after an error", batch[0].pk, exc_info=not self.failed)
                self.failed.append(batch[0].pk)
                return 0
        return sum(self.run(work, [run]) for run in batch)
