"""Whether memory stays flat under steady load, with readers coming and going."""

import statistics
import time
from collections import defaultdict
from collections.abc import Sequence
from itertools import islice

import uvloop

from benchmarks import live, load, meter, ours
from benchmarks.bench import Bench, Figures

# Each round opens its sockets anew, on the runs that it is about to post.
ROUND_SECONDS = 10
READS = ["/runs", "/runs?q=refund", "/stats?metric=llm_ttft&group_by=agent", "/live", "/metrics"]
FLAT_GROWTH = 0.05


def run(bench: Bench) -> None:
    sizes = bench.sizes
    posts_per_round = max(2, sizes.soak_rate * ROUND_SECONDS // load.BATCH)
    source = load.bodies(sizes.soak_rate * sizes.soak_seconds * 100, load.BATCH, seed=5)
    history: dict[str, list[float]] = defaultdict(list)
    with bench.scratch() as folder, ours.serving(folder) as server:
        quiet, loaded = ours.make_tenants(["quiet", "loaded"])
        parts = {part: server.parts()[part] for part in ("launcher", *ours.ROLES)}
        began = time.monotonic()
        while time.monotonic() - began < sizes.soak_seconds or len(history["web"]) < 4:
            bodies = list(islice(source, posts_per_round))
            uvloop.run(live.under_load(server, loaded, quiet, bodies, sizes.soak_rate, sizes.sockets))
            for path in READS:
                server.http.get(path, headers=loaded.reading).raise_for_status()
            # A process that has died and been started again would look flat, so its end is an error here.
            for part, processes in parts.items():
                history[part].append(round(sum(each.memory_info().rss for each in processes) / meter.MEGABYTE, 1))
        seconds, events = round(time.monotonic() - began), server.stored()
    history["all"] = [round(sum(sample), 1) for sample in zip(*history.values(), strict=True)]
    trends = {part: trend(samples) for part, samples in history.items()}
    summary = {"seconds": seconds, "events": events, "flat": all(each["flat"] for each in trends.values())}
    bench.record("soak", summary | {"peak_rss_mb": max(history["all"]), "rss_mb": trends, "samples": history})


def trend(samples: Sequence[float]) -> Figures:
    """The last quarter against the second, which leaves the first for caches to fill."""
    quarter = len(samples) // 4
    early, late = statistics.median(samples[quarter : 2 * quarter]), statistics.median(samples[-quarter:])
    return {"early": early, "late": late, "flat": late <= early * (1 + FLAT_GROWTH)}
