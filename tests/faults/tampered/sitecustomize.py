"""Gives a server's sources the bugs that no known event brings out, and shows which process read an event."""

import os
import signal
from pathlib import Path

from telemetry import sources

sound_read = sources.read


def read(fields):
    match fields["type"]:
        case "raises":
            raise KeyError(fields["text"])
        case "kills":
            os.kill(os.getpid(), signal.SIGKILL)
        case "signs":
            Path(os.environ["VISITORS_BOOK"], str(os.getpid())).touch()
    return sound_read(fields)


sources.read = read
