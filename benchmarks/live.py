"""From the start of a post until its event is in a websocket frame."""

import asyncio
import random
import re
import secrets
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable
from contextlib import AsyncExitStack, asynccontextmanager, closing
from functools import partial

import uvloop
from msgspec import json

from benchmarks import ingest, load, ours, wire
from benchmarks.bench import Bench, Figures, percentiles
from benchmarks.ours import Tenant, Turnlight

STEPS = ["idle", "loaded", "flood"]
PROBE_GAP_SECONDS = (0.05, 0.15)
# Of all sockets, these follow the list of the loaded tenant and of a quiet one. The rest follow one loaded run each.
LOADED_LIST_SHARE, QUIET_LIST_SHARE = 0.2, 0.1
FLOOD_HEAD_START_SECONDS = 4
SEQ = re.compile(rb'"seq": ?(\d+)')
RUN_ID = re.compile(rb"call-[0-9a-f]{12}")


def run(bench: Bench) -> None:
    sizes = bench.sizes
    half_rate = _top_rate(bench) / 2 if bench.wants("live.loaded") else 0
    with bench.scratch() as folder, ours.serving(folder) as server:
        quiet, loaded, flooding = ours.make_tenants(["quiet", "loaded", "flooding"])
        ingest.warm_up(server, quiet.requests)
        if bench.wants("live.idle"):
            bench.record("live.idle", uvloop.run(probe(server, quiet, asyncio.sleep(sizes.live_seconds))))
        if bench.wants("live.loaded"):
            bodies = ingest.INTERLEAVED.bodies(bench)[: max(2, int(half_rate * sizes.live_seconds / load.BATCH))]
            bench.record("live.loaded", uvloop.run(under_load(server, loaded, quiet, bodies, half_rate, sizes.sockets)))
        if bench.wants("live.flood"):
            requests = flooding.requests(ingest.INTERLEAVED.bodies(bench))
            bench.record("live.flood", uvloop.run(_beside_flood(server, quiet, requests)))


async def _beside_flood(server: Turnlight, quiet: Tenant, requests: list[bytes]) -> Figures:
    """The workers have settled into the flood when the quiet tenant first posts."""
    flood = asyncio.ensure_future(_send(server, requests))
    await asyncio.wait([flood], timeout=min(FLOOD_HEAD_START_SECONDS, len(requests) / 100))
    return await probe(server, quiet, flood)


async def under_load(
    server: Turnlight, loaded: Tenant, quiet: Tenant, bodies: list[bytes], rate: float, sockets: int
) -> Figures:
    """The probe is in the loaded tenant, so it waits in the same inbox as the load."""
    requests = loaded.requests(bodies)
    async with _audience(server, loaded, quiet, bodies, sockets) as heard:
        with server.spending() as cpu:
            sending = asyncio.ensure_future(_send(server, requests, rate / load.BATCH))
            figures, listed = await asyncio.gather(probe(server, loaded, sending), probe(server, loaded, sending, True))
    figures["cores"] = {part: round(seconds / figures["seconds"], 2) for part, seconds in cpu.items()}
    if not heard["list_frames"] or not heard["run_frames"]:
        raise RuntimeError("The open sockets heard nothing.")
    return figures | {"spans_per_second": round(rate), "sockets": sockets, "heard": dict(heard), "listed": listed}


async def probe(server: Turnlight, tenant: Tenant, meanwhile: Awaitable[None], on_list: bool = False) -> Figures:
    """Posts a message about ten times a second. Each is timed from when it was due, so a stall hides none.

    They go to one run and are heard on its socket, or else each begins a run and is heard on the list's.
    """
    run_id, rng = f"probe-x{secrets.token_hex(3)}", random.Random(on_list)
    path, numbers = ("", re.compile(rb'"%b-x(\d+)"' % run_id.encode())) if on_list else (f"/{run_id}", SEQ)
    due: list[float] = []
    delays: dict[bytes, float] = {}

    def note(frame: bytes) -> None:
        for number in numbers.findall(frame):
            delays.setdefault(number, time.monotonic() - due[int(number) - 1])

    async with wire.socket(server.port, f"/ws/{tenant.slug}/runs{path}", tenant.reading, note):
        reader, writer = await asyncio.open_connection(wire.HOST, server.port)
        background, began = asyncio.ensure_future(meanwhile), time.monotonic()
        with closing(writer):
            while not background.done():
                due.append((due[-1] if due else began) + rng.uniform(*PROBE_GAP_SECONDS))
                role = "user" if len(due) % 2 else "assistant"
                name = f"{run_id}-x{len(due)}" if on_list else run_id
                event = {"run_id": name, "type": "message", "role": role, "text": load.sentence(rng, 12)}
                whole = tenant.request(json.encode(event))
                await asyncio.sleep(due[-1] - time.monotonic())
                await wire.post(reader, writer, whole)
        background.result()
        async with asyncio.timeout(wire.PATIENCE_SECONDS):
            while len(delays) < len(due):
                await asyncio.sleep(0.01)
    return percentiles(list(delays.values())) | {"seconds": round(due[-1] - began, 1)}


async def _send(server: Turnlight, requests: list[bytes], per_second: float | None = None) -> None:
    """Ends when the inbox is empty, or holds only the probe's latest posts."""
    await wire.post_all(server.port, requests, 4, per_second)
    oldest = partial(server.value, "select min(id) from telemetry_post")
    last = await asyncio.to_thread(server.value, "select coalesce(max(id), 0) from telemetry_post")
    async with asyncio.timeout(wire.PATIENCE_SECONDS):
        while (await asyncio.to_thread(oldest) or last + 1) <= last:
            await asyncio.sleep(0.2)


@asynccontextmanager
async def _audience(
    server: Turnlight, loaded: Tenant, quiet: Tenant, bodies: list[bytes], sockets: int
) -> AsyncIterator[Counter[str]]:
    heard: Counter[str] = Counter()

    def count(kind: str, frame: bytes) -> None:
        heard[f"{kind}_frames"] += 1
        heard[f"{kind}_bytes"] += len(frame)

    watched = [(loaded, "")] * max(1, int(sockets * LOADED_LIST_SHARE))
    watched += [(quiet, "")] * int(sockets * QUIET_LIST_SHARE)
    rng = random.Random(0)
    # Drawn from all through the load, so that some are hearing events at every moment.
    watched += [(loaded, f"/{rng.choice(RUN_ID.findall(rng.choice(bodies))).decode()}") for _ in range(sockets)]
    async with AsyncExitStack() as stack:
        for tenant, one_run in watched[:sockets]:
            path, kind = f"/ws/{tenant.slug}/runs{one_run}", "run" if one_run else "list"
            await stack.enter_async_context(wire.socket(server.port, path, tenant.reading, partial(count, kind)))
        yield heard


def _top_rate(bench: Bench) -> int:
    measured = bench.results().get("ingest.interleaved.ours", {}).get("per_second", 0)
    if not (rate := bench.sizes.top_rate or int(measured)):
        raise SystemExit("live.loaded needs the top rate. Run ingest.interleaved first, or add --set top_rate=N.")
    return rate
