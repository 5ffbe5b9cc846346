"""Calls that repeat the first turn of the LiveKit capture, with new words and the whole history in each prompt."""

import json
import random
import time
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from benchmarks import ingest, load, meter, ours
from benchmarks.bench import Bench
from benchmarks.load import Values

CAPTURE = Path(__file__).parents[2] / "tests/samples/livekit/001.traces.pb"
HEARD, SAID = "Hi, I need to move my appointment.", "Sure, which day suits you?"
# The capture's script is brisker than people are. Each agent's exporter posts every five seconds.
SECONDS_PER_TURN, POSTS_PER_TURN = 10, 2
TURNS_PER_CALL = 40
CALL_LENGTHS = (10, TURNS_PER_CALL, 160)
# Bytes per turn in the longest calls against the shortest. Storing each prompt whole would give about ten.
LINEAR_GROWTH = 1.5


@cache
def captured_turn() -> list[Span]:
    request = ExportTraceServiceRequest.FromString(CAPTURE.read_bytes())
    spans = [span for scope in request.resource_spans[0].scope_spans for span in scope.spans]
    names = [span.name for span in spans]
    return spans[names.index("user_speaking") : names.index("agent_turn") + 1]


class Call:
    def __init__(self, seed: str, turns_so_far: int = 0) -> None:
        self._rng = rng = random.Random(seed)
        self._trace, self._root = rng.randbytes(16), rng.randbytes(8)
        self._chat: list[Values] = []
        self._messages: list[Values] = []
        for _ in range(turns_so_far):
            heard, said = load.exchange(rng)
            self._remember("user", heard)
            self._remember("assistant", said)

    def turn(self, start: float) -> list[bytes]:
        """Its two posts: the caller's spans, and then the agent's."""
        heard, said = load.exchange(self._rng)
        self._remember("user", heard)
        replaced = {
            "gen_ai.conversation.id": f"RM_{self._trace.hex()[:11]}x",
            "lk.pii.chat_ctx": json.dumps({"items": self._chat}),
            "gen_ai.input.messages": json.dumps(self._messages),
        }
        self._remember("assistant", said)
        template = captured_turn()
        ids = {span.span_id: self._rng.randbytes(8) for span in template}
        shift = int(start * 1e9) - template[0].start_time_unix_nano
        spans = [Span.FromString(span.SerializeToString()) for span in template]
        for span in spans:
            span.trace_id, span.span_id = self._trace, ids[span.span_id]
            span.parent_span_id = ids.get(span.parent_span_id, self._root)
            span.start_time_unix_nano += shift
            span.end_time_unix_nano += shift
            for event in span.events:
                event.time_unix_nano += shift
            for pair in span.attributes:
                if text := pair.value.string_value:
                    pair.value.string_value = replaced.get(pair.key) or text.replace(HEARD, heard).replace(SAID, said)
        cut = [span.name for span in spans].index("user_turn") + 1
        return [load.body_of(part, {"service.name": "load"}, "livekit-agents") for part in (spans[:cut], spans[cut:])]

    def _remember(self, role: str, text: str) -> None:
        item = {"id": f"item_{self._rng.randbytes(6).hex()}", "type": "message", "role": role, "content": [text]}
        self._chat.append(item | {"interrupted": False, "extra": {}})
        self._messages.append({"role": role, "parts": [{"type": "text", "content": text}]})


def concurrent_calls(bench: Bench) -> None:
    """In real time, with the calls at every stage of their length, as on a busy switchboard."""
    count, turns = bench.sizes.livekit_calls, max(1, bench.sizes.livekit_seconds // SECONDS_PER_TURN)
    calls = [Call(f"concurrent {number}", number % max(1, TURNS_PER_CALL - turns)) for number in range(count)]
    call_minutes, events = count * turns * SECONDS_PER_TURN / 60, count * turns * len(captured_turn())
    with bench.scratch() as folder, ours.serving(folder) as server:
        warming, tenant = ours.make_tenants(["warm-up", "livekit"])
        ingest.warm_up(server, warming.requests)
        requests = tenant.requests(_posts(calls, turns))
        delivery = server.deliver(requests, events, senders=32, per_second=count * POSTS_PER_TURN / SECONDS_PER_TURN)
    figures = {
        "calls": count,
        "events": events,
        "wire_bytes_per_turn": sum(map(len, requests)) // (count * turns),
        "seconds_behind_at_end": round(max(0, delivery.seconds - turns * SECONDS_PER_TURN), 1),
        "cpu_ms_per_call_minute": meter.per_unit(delivery.cpu, call_minutes, 1000),
        "cores": round(sum(delivery.cpu.values()) / (turns * SECONDS_PER_TURN), 2),
    }
    bench.record("wide.livekit", figures)


def growing_prompts(bench: Bench) -> None:
    """Disk is taken after VACUUM FULL, so that room left by one length of call cannot flatter the next."""
    by_length = {}
    with bench.scratch() as folder, ours.serving(folder) as server:
        warming, tenant = ours.make_tenants(["warm-up", "livekit"])
        ingest.warm_up(server, warming.requests)
        for length in CALL_LENGTHS:
            calls = [Call(f"{length} {number}") for number in range(max(1, bench.sizes.prompt_turns // length))]
            turns, before = len(calls) * length, server.disk_bytes(compacted=True)
            delivery = server.deliver(map(tenant.request, _posts(calls, length)), turns * len(captured_turn()), 1)
            by_length[length] = {
                "disk_bytes_per_turn": (server.disk_bytes(compacted=True) - before) // turns,
                "cpu_ms_per_turn": round(sum(delivery.cpu.values()) / turns * 1000, 1),
            }
    shortest, usual, longest = (by_length[length]["disk_bytes_per_turn"] for length in CALL_LENGTHS)
    turns_a_day = bench.sizes.livekit_calls * 86_400 / SECONDS_PER_TURN
    figures = {
        "by_turns_in_call": by_length,
        "disk_is_linear": longest <= LINEAR_GROWTH * shortest,
        "calls_all_day": bench.sizes.livekit_calls,
        "gb_a_day": round(usual * turns_a_day / 1e9, 1),
    }
    bench.record("wide.prompts", figures)


def _posts(calls: list[Call], turns: int) -> Iterator[bytes]:
    began = time.time() - turns * SECONDS_PER_TURN
    for number in range(turns):
        for posts in zip(*(call.turn(began + number * SECONDS_PER_TURN) for call in calls), strict=True):
            yield from posts
