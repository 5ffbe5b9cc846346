"""Bounds the processor time that a drain spends on text, at no cost per event: a timer looks in now and then."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from traceback import walk_stack
from types import FrameType

from common.units import MIB

TICK_SECONDS = 0.25
# Several times what an ordinary claim needs.
SHARE_SECONDS = 1.0
# What one event may take, and how much more for each MiB of its post. That is a few times what the costliest text
# needs, such as a table of numbers, so only a fault in a source or in redaction runs into it.
EVENT_SECONDS, SECONDS_PER_MIB = 5.0, 20.0
# These hold no connection and no lock, so they can be stopped anywhere.
PURE_PACKAGES = ("telemetry.decode", "telemetry.sources", "telemetry.redaction")
PER_EVENT_PACKAGES = PURE_PACKAGES[1:]


class TooSlow(Exception):
    """One event has used up its time."""


class GiveWay(Exception):
    """This worker is better spent on other tenants."""


class Watchdog:
    def __init__(self, scale: float) -> None:
        self._share_seconds, self._event_seconds = SHARE_SECONDS * scale, EVENT_SECONDS
        # While this is set, the drain is stopped as soon as it has had its share.
        self.dispensable = False
        self.had_its_share = False
        self._spent = self._call_began = 0.0
        self._call: FrameType | None = None

    def allow_for(self, post_bytes: int) -> None:
        self._event_seconds = max(self._event_seconds, EVENT_SECONDS + SECONDS_PER_MIB * post_bytes / MIB)

    def _look(self, _: int, frame: FrameType | None) -> None:
        self._spent += TICK_SECONDS
        self.had_its_share = self._spent >= self._share_seconds
        if self.dispensable and self.had_its_share and _outermost_call(frame, PURE_PACKAGES):
            raise GiveWay
        call = _outermost_call(frame, PER_EVENT_PACKAGES)
        if call is not self._call:
            self._call, self._call_began = call, self._spent
        elif call is not None and self._spent - self._call_began >= self._event_seconds:
            raise TooSlow

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Only the main thread gets signals, and that is where a worker drains."""
        if threading.current_thread() is not threading.main_thread():
            yield
            return
        signal.signal(signal.SIGVTALRM, self._look)
        signal.setitimer(signal.ITIMER_VIRTUAL, TICK_SECONDS, TICK_SECONDS)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            signal.signal(signal.SIGVTALRM, signal.SIG_IGN)
            self._call = None


def _outermost_call(frame: FrameType | None, packages: tuple[str, ...]) -> FrameType | None:
    stack = [held for held, _ in walk_stack(frame)] if frame else []
    return next((held for held in reversed(stack) if held.f_globals.get("__name__", "").startswith(packages)), None)
