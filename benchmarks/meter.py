"""CPU time and memory of running processes, on Linux."""

import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress

import psutil

from benchmarks.bench import Figures

MEGABYTE = 1_000_000
# Reading a process's PSS walks its page tables, which takes milliseconds.
MEMORY_SAMPLE_SECONDS = 1


def family(process: psutil.Process) -> list[psutil.Process]:
    return [process, *process.children(recursive=True)]


def cpu_seconds(processes: Iterable[psutil.Process]) -> float:
    """Includes children that have ended, such as Postgres's autovacuum workers."""
    total = 0.0
    for process in processes:
        with suppress(psutil.NoSuchProcess, OSError):
            # The id that clock_getcpuclockid gives. This clock counts nanoseconds, where /proc counts 10 ms ticks.
            own, times = time.clock_gettime(~process.pid << 3 | 2), process.cpu_times()
            total += own + times.children_user + times.children_system
    return total


def per_unit(spent: Mapping[str, float], units: float, scale: float = 1e6) -> Figures:
    """Each part's share of one unit of work, by default in microseconds."""
    with_total = {**spent, "all": sum(spent.values())}
    return {part: round(seconds / units * scale, 1) for part, seconds in with_total.items()}


@contextmanager
def peak_memory(processes: list[psutil.Process]) -> Iterator[Counter[str]]:
    """The highest sums seen, in megabytes. RSS counts a shared page once per process, and PSS once in all."""
    peak: Counter[str] = Counter()
    done = threading.Event()

    def sample() -> None:
        sizes = [process.memory_full_info() for process in processes if process.is_running()]
        for kind in ("rss", "pss"):
            peak[kind] = max(peak[kind], sum(getattr(size, kind) for size in sizes) // MEGABYTE)

    def keep_sampling() -> None:
        while not done.wait(MEMORY_SAMPLE_SECONDS):
            sample()

    sampler = threading.Thread(target=keep_sampling)
    sampler.start()
    try:
        yield peak
    finally:
        done.set()
        sampler.join()
    sample()
