"""The bounded buffer between the agent's threads and the one thread that posts."""

import logging
import os
import threading
import time
import weakref
from collections import Counter, deque
from collections.abc import Callable
from multiprocessing.util import Finalize

from .delivery import Delivery
from .encoding import Parcel, encode
from .endpoint import Endpoint

log = logging.getLogger("turnlight")

HEARTBEAT_SECONDS = 10
# Long enough to gather a burst into one post, short enough to have it on its way within 50 ms.
LINGER_SECONDS = 0.025
BATCH_BYTES = 512 * 1024
EXIT_SECONDS = 5
# A full buffer still takes starts and ends, up to this much more, so that runs keep their labels and status.
LIFECYCLE_HEADROOM = 1.25
# Bounds memory in a long outage. Drops from further runs go unreported.
MAX_RUNS_WITH_DROPS = 10_000
# Losing one of these loses nothing of the call, and counting a refused drop report would never end.
UNCOUNTED = frozenset({"heartbeat", "client.dropped"})


def at_process_exit(callback: Callable[[], object], priority: int = 0) -> None:
    """Unlike atexit, this also runs in multiprocessing children, which is where LiveKit runs its jobs."""
    Finalize(None, callback, exitpriority=priority)


class Outbox:
    def __init__(self, endpoint: Endpoint, max_bytes: int) -> None:
        self._endpoint = endpoint
        self._max_bytes = max_bytes
        self._reset()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        """A forked child starts empty: its parent sends what was waiting, and beats for its own runs."""
        self._lock = threading.RLock()  # Re-entrant, since a signal handler may emit.
        self._progress = threading.Condition(self._lock)
        self._work = threading.Event()
        self._hurry = threading.Event()
        self._parcels: deque[Parcel] = deque()
        self._bytes = self._queued = self._settled = 0
        self._dropped: Counter[str] = Counter()
        self._beats: set[weakref.WeakMethod[Callable[[], None]]] = set()
        self._started = False

    def put(self, parcel: Parcel, *, wait: bool = False) -> None:
        size = len(parcel.body)
        limit = self._max_bytes * LIFECYCLE_HEADROOM if parcel.type.startswith("run.") else self._max_bytes
        with self._lock:
            if wait:
                self._progress.wait_for(lambda: not self._bytes or self._bytes + size <= limit)
            if wait or self._bytes + size <= limit:
                self._append(parcel)
            else:
                self._count_drop(parcel)
            if not self._started:
                self._start()
            if not self._work.is_set():
                self._work.set()

    def flush(self, timeout: float | None) -> bool:
        with self._lock:
            self._queue_drop_reports()
            goal = self._queued
            if self._settled < goal:
                self._hurry.set()
            return self._progress.wait_for(lambda: self._settled >= goal, timeout)

    def start_beating(self, beat: Callable[[], None]) -> None:
        """Held weakly: a run that the application abandons falls silent, and the server calls it lost."""
        with self._lock:
            self._beats.add(weakref.WeakMethod(beat))

    def stop_beating(self, beat: Callable[[], None]) -> None:
        with self._lock:
            self._beats.discard(weakref.WeakMethod(beat))

    def _append(self, parcel: Parcel) -> None:
        self._parcels.append(parcel)
        self._bytes += len(parcel.body)
        self._queued += 1

    def _count_drop(self, parcel: Parcel) -> None:
        has_room = parcel.run_id in self._dropped or len(self._dropped) < MAX_RUNS_WITH_DROPS
        if has_room and parcel.type not in UNCOUNTED:
            self._dropped[parcel.run_id] += parcel.events

    def _queue_drop_reports(self) -> None:
        dropped, self._dropped = self._dropped, Counter()
        for run_id, count in dropped.items():
            self._append(encode(run_id, "client.dropped", {"count": count}))
        if dropped:
            self._work.set()

    def _start(self) -> None:
        self._started = True
        try:
            threading.Thread(target=self._send_for_ever, name="turnlight", daemon=True).start()
        except RuntimeError:  # Out of threads, or the interpreter is closing. The next event tries again.
            self._started = False
        else:
            at_process_exit(self._flush_at_exit)

    def _flush_at_exit(self) -> None:
        if not self.flush(EXIT_SECONDS):
            log.warning("Exiting with %d bytes of events not sent to Turnlight", self._bytes)

    def _pause(self, seconds: float) -> None:
        if self._hurry.wait(seconds):
            self._hurry.clear()

    def _send_for_ever(self) -> None:
        delivery = Delivery(self._endpoint, self._pause)
        next_beat = time.monotonic() + HEARTBEAT_SECONDS
        while True:
            if not self._parcels:
                self._work.wait(max(0, next_beat - time.monotonic()))
                self._pause(LINGER_SECONDS)
            if time.monotonic() >= next_beat:
                next_beat = time.monotonic() + HEARTBEAT_SECONDS
                self._beat()
            if batch := self._take_batch():
                self._send(delivery, batch)

    def _beat(self) -> None:
        for reference in list(self._beats):
            # Held from reading a run's state to queueing it, so that an old state cannot follow a newer one.
            with self._lock:
                if beat := reference():
                    beat()
                else:
                    self._beats.discard(reference)

    def _take_batch(self) -> list[Parcel]:
        batch: list[Parcel] = []
        size = 0
        with self._lock:
            self._queue_drop_reports()
            self._work.clear()
            while self._parcels and size < BATCH_BYTES:
                batch.append(self._parcels.popleft())
                size += len(batch[-1].body)
        return batch

    def _send(self, delivery: Delivery, batch: list[Parcel]) -> None:
        try:
            refused = delivery.send(batch)
        except Exception as error:  # Whatever answered, this thread must outlive it.
            log.warning("Could not send events to Turnlight (%s)", type(error).__name__)
            refused = batch
        size = sum(len(parcel.body) for parcel in batch)
        with self._lock:
            for parcel in refused:
                self._count_drop(parcel)
            self._queue_drop_reports()
            self._bytes -= size
            self._settled += len(batch)
            self._progress.notify_all()
