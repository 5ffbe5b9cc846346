"""Bounds the processor time that a drain spends on senders' text. A timer signal checks a few times a second."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import ParamSpec, TypeVar

from common.units import MIB

P = ParamSpec("P")
R = TypeVar("R")

TICK_SECONDS = 0.25
# A drain's share of the processor is several times what an ordinary claim needs.
SHARE_SECONDS = 1.0
# One event may take this long, and this much more for each MiB of its post. That is a few times what the costliest
# text needs, such as a table of numbers, so only a fault in a source or in redaction runs into it.
EVENT_SECONDS, SECONDS_PER_MIB = 5.0, 20.0


class TooSlow(Exception):
    """One guarded call has used up its time."""


class GiveWay(Exception):
    """The drain has used its share of time while behind another worker, so it stops and frees this one for others."""


class Watchdog:
    def __init__(self, scale: float) -> None:
        self._share_seconds, self._call_seconds = SHARE_SECONDS * scale, EVENT_SECONDS
        # While this is set, the drain is stopped as soon as it has had its share.
        self.may_give_way = False
        self._spent = 0.0
        self._call_began: float | None = None

    @property
    def had_its_share(self) -> bool:
        return self._spent >= self._share_seconds

    def allow_for(self, post_bytes: int) -> None:
        self._call_seconds = max(self._call_seconds, EVENT_SECONDS + SECONDS_PER_MIB * post_bytes / MIB)

    def guard(self, function: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        """Only a call made through this is ever interrupted, so it must not use a connection or take a lock."""
        try:
            self._call_began = self._spent
            return function(*args, **kwargs)
        finally:
            self._call_began = None

    def _tick(self, number: int, frame: FrameType | None) -> None:
        self._spent += TICK_SECONDS
        if (began := self._call_began) is None:
            return
        if self.may_give_way and self.had_its_share:
            raise GiveWay
        # The call may have begun just before a tick, so the first one does not count.
        if self._spent - began > self._call_seconds + TICK_SECONDS / 2:
            raise TooSlow

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Only the main thread gets signals, and that is where a worker drains."""
        if threading.current_thread() is not threading.main_thread():
            yield
            return
        signal.signal(signal.SIGVTALRM, self._tick)
        signal.setitimer(signal.ITIMER_VIRTUAL, TICK_SECONDS, TICK_SECONDS)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            signal.signal(signal.SIGVTALRM, signal.SIG_IGN)
