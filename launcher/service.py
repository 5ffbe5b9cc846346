"""What the embedded PostgreSQL and Valkey share: a private folder, a lock that shows them alive, a start and a stop."""

import ctypes
import os
import signal
import subprocess
import sys
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from pathlib import Path

from launcher import environment
from launcher.locks import holding, is_held, lock_path

# Started as root, the services run under this id. No account has it, so no other program shares their rights.
SERVICE_UID = 60777
STOP_SECONDS = 60
POLL_SECONDS = 0.02
PR_SET_PDEATHSIG = 1


def _stop_with_parent() -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGINT)


def service_uid() -> int | None:
    """The user id that runs the services when that cannot be the current user, since Postgres refuses root."""
    return None if os.geteuid() else environment.data_dir().stat().st_uid or SERVICE_UID


def hand_over(folder: Path, uid: int | None) -> None:
    if uid is not None and folder.stat().st_uid != uid:
        # The folder comes last, so that an interrupted pass is done again.
        for path in [*folder.rglob("*"), folder]:
            os.chown(path, uid, uid, follow_symlinks=False)


class Service(ABC):
    name: str
    # This names the setting that replaces this service with an external one.
    setting: str

    def __init__(self) -> None:
        self.folder = environment.data_dir() / self.name
        self.lock = lock_path(self.name)
        self.log = environment.data_dir() / f"{self.name}.log"
        self.process: subprocess.Popen[bytes] | None = None

    @abstractmethod
    def prepare(self) -> None:
        """Make the folder fit to start in. No process of this service is alive."""

    @abstractmethod
    def command(self) -> list[str | Path]: ...

    @abstractmethod
    def is_ready(self) -> bool: ...

    def is_running(self) -> bool:
        """Every process of the service inherits its lock, so this holds until the last of them has ended."""
        if self.process:
            self.process.poll()
        return is_held(self.lock)

    def start(self, *, supervised: bool) -> None:
        """A supervised service logs to the terminal and ends with this process. Any other may outlive it."""
        self.prepare()
        uid = service_uid()
        hand_over(self.folder, uid)
        with holding(self.lock) as lock, self.log.open("wb") as log:
            self.process = subprocess.Popen(
                self.command(),
                cwd=self.folder,
                env={},
                user=uid,
                group=uid,
                extra_groups=None if uid is None else [],
                umask=0o077,
                stdin=subprocess.DEVNULL,
                stdout=sys.__stderr__ if supervised else log,
                stderr=subprocess.STDOUT,
                pass_fds=[lock],
                start_new_session=True,
                preexec_fn=_stop_with_parent if supervised else None,
            )
            os.pwrite(lock, f"{self.process.pid:<12}".encode(), 0)

    def wait_until_ready(self) -> bool:
        """False if the service ends first. Recovery after a crash takes as long as it takes."""
        while self.is_running():
            if self.is_ready():
                return True
            time.sleep(POLL_SECONDS)
        return False

    def stop(self) -> None:
        for request in (signal.SIGINT, signal.SIGQUIT):
            if self.is_running():
                with suppress(ProcessLookupError):
                    os.kill(int(self.lock.read_text()), request)
            deadline = time.monotonic() + STOP_SECONDS
            while self.is_running() and time.monotonic() < deadline:
                time.sleep(POLL_SECONDS)
        if self.process:
            self.process.wait()
