"""Shares the embedded services of one data folder among the server and any number of commands."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from launcher.locks import holding, is_held, lock_path
from launcher.postgres import Postgres
from launcher.service import Service
from launcher.valkey import Valkey


@contextmanager
def running(*, supervised: bool = False) -> Iterator[list[Service]]:
    """Start whatever is not running. The server stops the services when it ends, and so does the last command."""
    services: list[Service] = [kind() for kind in (Postgres, Valkey) if not os.environ.get(kind.setting)]
    if not services:
        yield services
        return
    try:
        with ExitStack() as use:
            with holding(lock_path("changing")):
                if not _in_use():
                    # Anything still alive was left by a process that was killed.
                    _stop(services)
                use.enter_context(holding(lock_path("in-use"), fcntl.LOCK_SH))
                _start(services, supervised)
            yield services
    finally:
        with holding(lock_path("changing")):
            if supervised or not _in_use():
                _stop(services)


def restart(service: Service) -> None:
    with holding(lock_path("changing")):
        if not service.is_running():
            service.start(supervised=True)


def _in_use() -> bool:
    return is_held(lock_path("in-use"), against=fcntl.LOCK_EX)


def _start(services: list[Service], supervised: bool) -> None:
    for service in services:
        if not service.is_running():
            service.start(supervised=supervised)
    for service in services:
        if not service.wait_until_ready():
            raise SystemExit(f"The embedded {service.name} did not start. {service.log.read_text()}".strip())


def _stop(services: list[Service]) -> None:
    for service in services:
        service.stop()
