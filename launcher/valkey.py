"""The embedded Valkey. It only carries wake-ups and notices, so it keeps nothing on disk."""

import socket
from pathlib import Path

from launcher import environment
from launcher.programs import program
from launcher.service import Service

SETTINGS = {
    "port": "0",
    "unixsocket": "valkey.sock",
    "unixsocketperm": "700",
    "save": "",
    "appendonly": "no",
    "maxmemory-policy": "noeviction",
    "loglevel": "nothing",
    "crash-log-enabled": "no",
}


class Valkey(Service):
    name = "valkey"
    setting = "REDIS_URL"

    def prepare(self) -> None:
        self.folder.mkdir(mode=0o700, exist_ok=True)

    def command(self) -> list[str | Path]:
        return [program("valkey-server"), *(word for name, value in SETTINGS.items() for word in (f"--{name}", value))]

    def is_ready(self) -> bool:
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(str(environment.socket_root() / self.name / SETTINGS["unixsocket"])) == 0
