"""What Turnlight and MLflow have in common, so that one stopwatch serves both."""

import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import httpx
import psutil
import psycopg
import uvloop

from benchmarks import meter, wire

POLL_SECONDS = 0.05
STOP_SECONDS = 120

Parts = dict[str, list[psutil.Process]]


@dataclass
class Delivery:
    """`seconds` run from the first post until everything can be queried."""

    seconds: float
    acknowledged_seconds: float
    told_to_wait: int
    cpu: dict[str, float] = field(repr=False)


class Contender(ABC):
    def __init__(self, port: int, database: psycopg.Connection[Any], process: psutil.Process) -> None:
        self.port, self.database, self.process = port, database, process
        self.url = f"http://{wire.HOST}:{port}"
        self.http = httpx.Client(base_url=self.url, timeout=wire.PATIENCE_SECONDS, trust_env=False)

    @abstractmethod
    def parts(self) -> Parts: ...

    @abstractmethod
    def stored(self) -> int:
        """How many events or spans the database holds."""

    @abstractmethod
    def is_settled(self) -> bool:
        """Whether everything acknowledged can be queried. It is polled, so it must cost next to nothing."""

    def value(self, statement: str, *parameters: object) -> Any:
        return self.database.execute(statement, parameters or None).fetchall()[0][0]

    def python_processes(self) -> list[psutil.Process]:
        return [each for part, found in self.parts().items() if part not in ("postgres", "valkey") for each in found]

    def settle(self) -> None:
        deadline = time.monotonic() + 6 * wire.PATIENCE_SECONDS
        while not self.is_settled():
            if time.monotonic() > deadline or self.process.status() == psutil.STATUS_ZOMBIE:
                raise RuntimeError("What was acknowledged never became queryable.")
            time.sleep(POLL_SECONDS)

    @contextmanager
    def spending(self, among: Parts | None = None) -> Iterator[dict[str, float]]:
        """Filled on the way out with each part's CPU seconds. Finding processes is slow, so a loop passes them in."""

        def so_far() -> dict[str, float]:
            return {part: meter.cpu_seconds(found) for part, found in (among or self.parts()).items()}

        before = so_far()
        spent: dict[str, float] = {}
        yield spent
        spent.update({part: seconds - before[part] for part, seconds in so_far().items()})

    @contextmanager
    def expecting(self, events: int) -> Iterator[None]:
        """No figure stands unless every event was stored, once."""
        before = self.stored()
        yield
        if (gained := self.stored() - before) != events:
            raise RuntimeError(f"{events:,} events were acknowledged, and {gained:,} stored.")

    def deliver(
        self, requests: Iterable[bytes], events: int, senders: int = 4, per_second: float | None = None
    ) -> Delivery:
        with self.expecting(events), self.spending() as cpu:
            began = time.monotonic()
            told_to_wait = uvloop.run(wire.post_all(self.port, requests, senders, per_second))
            acknowledged = time.monotonic()
            self.settle()
            ended = time.monotonic()
        return Delivery(ended - began, acknowledged - began, told_to_wait, cpu)

    def disk_bytes(self, *, compacted: bool = False) -> int:
        """Every table with its indexes and TOAST, after a plain VACUUM or else a full one. WAL is left out."""
        self.database.execute("vacuum full" if compacted else "vacuum")
        tables = "pg_class where relkind = 'r' and relnamespace = 'public'::regnamespace"
        return int(self.value(f"select sum(pg_total_relation_size(oid)) from {tables}"))

    def tidy(self) -> None:
        """Does now what Postgres would otherwise do in the middle of the next measurement."""
        self.database.execute("vacuum analyze")
        self.database.execute("checkpoint")


@contextmanager
def started(command: list[str], **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    """A process that is stopped on the way out, with all that it started."""
    process = subprocess.Popen(command, stdin=subprocess.DEVNULL, **options)
    try:
        yield process
    finally:
        children = psutil.Process(process.pid).children(recursive=True) if process.poll() is None else []
        process.terminate()
        process.wait(STOP_SECONDS)
        for child in psutil.wait_procs(children, timeout=1)[1]:
            child.terminate()
        psutil.wait_procs(children, timeout=STOP_SECONDS)
