"""Bodies past each limit are refused, several at once, and the web server's memory stays under a cap."""

import gzip
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from common.units import MIB
from telemetry.limits import MAX_BODY_BYTES, MAX_EVENTS_PER_POST, MAX_VALUES_PER_POST
from tests.faults.load import Team
from tests.faults.machines import peak_mib, timed
from tests.server import Server, eventually

pytestmark = pytest.mark.faults
MEMORY_CAP_MIB = 600
EVENTS, TRACES = "/internal/telemetry", "/v1/traces"
ROOM = MAX_BODY_BYTES - 100
OPENING = b'{"run_id":"call","type":"note","value":'


def nested(tag, body):
    length, size = b"", len(body)
    while size > 127:
        length, size = length + bytes([size & 127 | 128]), size >> 7
    return tag + length + bytes([size]) + body


# Path, status, a word of the message, and the body.
BODIES = {
    "a gzip bomb": (EVENTS, 413, "expands", lambda: bytes(4 * MAX_BODY_BYTES)),
    "tiny values": (EVENTS, 413, "values", lambda: b"[" + b"1," * (ROOM // 2) + b"1]"),
    "tiny lines": (EVENTS, 413, "events", lambda: b"1\n" * (ROOM // 2)),
    "one event of tiny values": (EVENTS, 413, "values", lambda: OPENING + b"[" + b"{}," * (ROOM // 3) + b"1]}"),
    "too many events": (EVENTS, 413, "events", lambda: (OPENING + b"1}\n") * (MAX_EVENTS_PER_POST + 1)),
    "deep nesting": (EVENTS, 400, "nested", lambda: OPENING + b"[" * MIB + b"]" * MIB + b"}"),
    "endless nesting": (EVENTS, 413, "values", lambda: OPENING + b"[" * ROOM),
    "empty spans": (TRACES, 413, "values", lambda: nested(b"\n", nested(b"\x12", b"\x12\0" * (ROOM // 2)))),
    "fewer empty spans": (
        *(TRACES, 413, "events"),
        lambda: nested(b"\n", nested(b"\x12", b"\x12\0" * (MAX_VALUES_PER_POST // 3 - 10))),
    ),
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server") / "data") as own:
        yield own.start()


@pytest.fixture
def team(server):
    server.kill("web")
    team = Team(server.url, server.new_tenant())
    eventually(lambda: team.get("/healthz"))
    yield team
    peak = peak_mib(*server.processes("web"))
    print(f"Peak memory of the web server: {peak} MiB")
    assert peak < MEMORY_CAP_MIB


@pytest.mark.parametrize("kind", BODIES)
def test_a_body_past_a_limit_is_refused_with_its_cause_even_several_at_once(team, kind):
    path, status, word, make = BODIES[kind]
    body = gzip.compress(make(), 1)

    def post(_=None):
        return team.post(body, path, **{"Content-Encoding": "gzip"})

    with timed(f"Refusing {kind}"):
        replies = [post()]
    with ThreadPoolExecutor(4) as threads:
        replies += threads.map(post, range(4))

    assert [(reply.status_code, word.encode() in reply.content) for reply in replies] == [(status, True)] * 5


def test_many_large_bodies_at_once_are_not_all_held(team):
    def post(_):
        return team.post(iter([bytes(MIB)] * (MAX_BODY_BYTES // MIB + 1))).status_code

    with ThreadPoolExecutor(16) as threads:
        assert set(threads.map(post, range(16))) <= {413, 503}
    assert team.post(OPENING + b"1}").status_code == 202


def test_one_huge_event_is_stored_or_set_aside_and_blocks_nothing(server, team):
    huge = {"run_id": "huge", "type": "note", "text": "the parcel is on its way " * (ROOM // 25)}

    with timed("From posting one event of 64 MiB to reading the next"):
        assert team.post(json.dumps(huge).encode()).status_code == 202
        team.post(OPENING + b"1}")
        team.await_events("call", 1)

    print(f"Peak memory of the worker: {peak_mib(*server.processes('drain'))} MiB. Stored: {bool(team.status('huge'))}")
    assert team.status("huge").get("event_count", 0) + len(team.get("/ingest")["set_aside"]) == 1
