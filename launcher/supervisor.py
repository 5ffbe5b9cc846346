"""Keeps the role processes and the embedded services alive. It never loads Django, so it stays small and sturdy."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import FrameType

from launcher import embedded, environment
from launcher.service import Service

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
# Work that is cut short is done again from the inbox, so there is no need to wait long for it.
GRACE_SECONDS = 4
WATCH_SECONDS = 0.25
# A process is restarted at most this often, so that a lasting fault does not cause a busy loop.
RESTART_SECONDS = 2
# Even on one core, a second worker keeps one tenant from holding up the rest. Each further worker costs memory.
DRAINS_BY_DEFAULT = 2
# By default glibc gives each thread a heap of its own, which seldom shrinks.
MALLOC_DEFAULTS = {"MALLOC_ARENA_MAX": "2"}


class Stop(KeyboardInterrupt):
    """A signal asked this process to end."""


def raise_on_stop_signals() -> None:
    def stop(number: int, frame: FrameType | None) -> None:
        # A second Ctrl-C must not interrupt the cleaning up.
        for ignored in STOP_SIGNALS:
            signal.signal(ignored, signal.SIG_IGN)
        raise Stop(number)

    for number in STOP_SIGNALS:
        # Under nohup, a closed terminal is no reason to stop.
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, stop)


class Child:
    """One role's process. Its standard input is a control socket: it reports there when ready, and exits at EOF."""

    def __init__(self, role: str, *arguments: str, listener: socket.socket | None = None) -> None:
        self.name = role
        self.descriptors = [listener.fileno()] if listener else []
        self.arguments = [role, *arguments, *map(str, self.descriptors)]
        self.start()

    def start(self) -> None:
        self.control_socket, child_end = socket.socketpair()
        with child_end:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "launcher.roles", *self.arguments],
                cwd=Path(environment.__file__).parent.parent,
                env={**MALLOC_DEFAULTS, **os.environ, "TURNLIGHT_DATA_DIR": str(environment.data_dir())},
                stdin=child_end.fileno(),
                stdout=subprocess.DEVNULL,
                pass_fds=self.descriptors,
                start_new_session=True,
            )

    def is_running(self) -> bool:
        return self.process.poll() is None

    def report(self) -> str:
        """Wait for what the process says once it is ready. If it ends instead, it has printed the reason."""
        said = self.control_socket.recv(4096).decode()
        if not said:
            raise SystemExit(1 if self.process.wait() == 1 else f"The {self.name} process ended while starting.")
        return said.strip()


def start_workers(children: list[Child], *, with_beat: bool) -> None:
    for _ in range(environment.count("TURNLIGHT_DRAIN_WORKERS", default=DRAINS_BY_DEFAULT)):
        children.append(Child("drain"))
    children.append(Child("chores", "with-beat") if with_beat else Child("chores"))


@contextmanager
def child_processes() -> Iterator[list[Child]]:
    """Gives a list to add children to, and stops all of them when the block ends."""
    children: list[Child] = []
    try:
        yield children
    finally:
        for child in children:
            child.process.terminate()
        deadline = time.monotonic() + GRACE_SECONDS
        for child in children:
            try:
                child.process.wait(max(0, deadline - time.monotonic()))
            except subprocess.TimeoutExpired:
                child.process.kill()
                child.process.wait()
            child.control_socket.close()


def watch(parts: Sequence[Child | Service]) -> None:
    """Restart any process that dies, until a signal asks us to stop."""
    next_start = dict.fromkeys(parts, 0.0)
    while True:
        time.sleep(WATCH_SECONDS)
        for part in parts:
            if time.monotonic() >= next_start[part] and not part.is_running():
                next_start[part] = time.monotonic() + RESTART_SECONDS
                _restart(part)


def _restart(part: Child | Service) -> None:
    try:
        if isinstance(part, Child):
            part.control_socket.close()
            part.start()
        else:
            embedded.restart(part)
        outcome = "was started again"
    except OSError as error:
        outcome = f"could not be started again ({error.strerror})"
    print(f"The {part.name} process ended, and {outcome}.", file=sys.stderr)
