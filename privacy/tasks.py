import time
from collections.abc import Iterator
from contextlib import contextmanager

from celery import shared_task

from common.sql import query
from privacy.expiry.sweep import sweep
from privacy.rescan.job import advance_jobs

# After this a task ends, and the next tick finds the work again, along with any that has become due.
WORK_SECONDS = 20
SWEEP_LOCK, REDACTION_LOCK = 7410, 7411


@shared_task
def sweep_expired() -> None:
    with _alone(SWEEP_LOCK) as is_first:
        if is_first:
            sweep(seconds=WORK_SECONDS, thorough=False)


@shared_task
def redact_stored_runs() -> None:
    deadline = time.monotonic() + WORK_SECONDS
    with _alone(REDACTION_LOCK) as is_first:
        while is_first and time.monotonic() < deadline and advance_jobs():
            continue


@contextmanager
def _alone(lock: int) -> Iterator[bool]:
    """Ticks that overlap would do no harm, but they would take up the threads that rollups and alerts need."""
    [(taken,)] = query("SELECT pg_try_advisory_lock(%s, 0)", lock)
    try:
        yield taken
    finally:
        if taken:
            query("SELECT pg_advisory_unlock(%s, 0)", lock)
