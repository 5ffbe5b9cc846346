"""Separate threads for work that waits on outside servers, so that it never blocks a Celery thread."""

import logging
import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from django.db import connection

logger = logging.getLogger(__name__)
Job = TypeVar("Job")


class JobThreads(Generic[Job]):
    """`claim` leases one job in Postgres, so a job that dies with its process is taken up again."""

    def __init__(self, claim: Callable[[], Job | None], work: Callable[[Job], None], width: int) -> None:
        self._claim, self._work = claim, work
        self._free = threading.Semaphore(width)

    def wake(self) -> None:
        """Starts a thread for each due job, up to `width` threads, and returns without waiting."""
        while self._free.acquire(blocking=False):
            job = None
            try:
                job = self._claim()
            finally:
                if job is None:
                    self._free.release()
            if job is None:
                return
            threading.Thread(target=self._run, args=(job,), name="threads", daemon=True).start()

    def _run(self, job: Job | None) -> None:
        try:
            while job is not None:
                self._work(job)
                job = self._claim()
        except Exception:
            logger.exception("A job failed, and will be tried again when its lease ends")
        finally:
            connection.close()
            self._free.release()
