"""What one tenant, event or reader can do to the others."""

import random
import socket
import string
from contextlib import ExitStack

import pytest

from tests.faults.load import Load, Team
from tests.faults.machines import TAMPERED, paused, peak_mib, timed
from tests.server import Server, eventually

pytestmark = pytest.mark.faults
CONNECTIONS = """
from common.sql import query
print(query("SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'client backend'")[0][0])
"""
UPGRADE = (
    "Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: "
    + "A" * 22
    + "==\r\n"
)


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path / "data", TURNLIGHT_DRAIN_WORKERS="2", TURNLIGHT_MAX_BACKLOG_MIB="2", **TAMPERED) as own:
        yield own.start()


def new_team(server):
    return Team(server.url, server.new_tenant())


def note(type="note", **fields):
    return {"run_id": "call", "type": type, **fields}


def set_aside_of(team):
    return [batch["reason"] for batch in team.get("/ingest")["set_aside"]]


def test_an_event_that_crashes_a_source_or_kills_its_worker_harms_only_itself(server):
    team = new_team(server)
    with Load(team.tenant, server.url) as load:
        team.post([note(text="a"), note("raises", text="never logged"), note(text="b")])
        with timed("Getting past a post that kills workers"):
            team.post(note("kills"))
            team.post(note(text="c"))
            team.await_events("call", 3)

    load.assert_all_stored_once_and_in_order(server)
    assert [event["text"] for event in team.events("call")] == ["a", "b", "c"]
    assert sorted(set_aside_of(team)) == [
        "The event could not be read or redacted (KeyError).",
        "Workers stopped repeatedly while reading this post.",
    ]
    assert "never logged" not in server.log.read_text()


def test_a_full_backlog_refuses_that_tenant_only_and_only_until_it_drains(server):
    full, other = new_team(server), new_team(server)
    rng, accepted = random.Random(0), []

    def refusal():
        reply = full.post(note(text=" ".join("".join(rng.choices("bcdfghjklm", k=9)) for _ in range(20_000))))
        accepted.append(reply.is_success)
        return not reply.is_success and [reply]

    with paused(server.processes("drain")):
        [reply] = eventually(refusal)
        assert (reply.status_code, reply.json()["error"]["code"]) == (503, "backlog_full")
        assert "retry-after" in reply.headers
        assert other.post(note()).status_code == 202

    eventually(lambda: full.post(note()).is_success, 300)
    full.await_events("call", sum(accepted) + 1)


def digits(rng, number):
    return " ".join(rng.choices(string.digits, k=number))


FLOODS = {
    "ordinary": lambda rng: [note("message", role="user", text=f"Where is order {n}, please?") for n in range(2_500)],
    "costly to redact": lambda rng: [note(text=digits(rng, 4_000)) for _ in range(100)],
}


@pytest.mark.parametrize(("kind", "posts"), [("ordinary", 40), ("costly to redact", 5)])
def test_a_quiet_tenant_is_served_while_anothers_flood_still_waits(server, kind, posts):
    loud, quiet, rng = new_team(server), new_team(server), random.Random(0)
    bodies = [FLOODS[kind](rng) for _ in range(posts)]
    with paused(server.processes("drain")):
        assert all(loud.post(body).is_success for body in bodies)

    for number in range(1, 11):
        with timed(f"From a quiet post to reading it, beside a flood that is {kind}"):
            quiet.post(note())
            quiet.await_events("call", number)

    assert loud.status("call").get("event_count", 0) < sum(map(len, bodies))


def open_readers(stack, server, tenant, number):
    """Event streams and both websockets in turn. Each is read only as far as its status line."""
    paths = ["/runs/call/events", f"/ws/{tenant.slug}/runs/call", f"/ws/{tenant.slug}/runs"]
    readers = []
    for index in range(number):
        reader = stack.enter_context(socket.create_connection(("127.0.0.1", server.port), timeout=60))
        head = f"GET {paths[index % 3]} HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {tenant.keys['read']}\r\n"
        reader.sendall((head + (UPGRADE if index % 3 else "") + "\r\n").encode())
        assert reader.recv(12) == (b"HTTP/1.1 101" if index % 3 else b"HTTP/1.1 200")
        readers.append(reader)
    return readers


def test_readers_that_never_read_cost_bounded_memory(server):
    team, [web] = new_team(server), server.processes("web")
    team.post(note())
    team.await_events("call", 1)
    peaks = []
    with ExitStack() as stack:
        open_readers(stack, server, team.tenant, 30)
        for posted in range(1, 301):
            assert team.post([note(text="the parcel is on its way " * 400)] * 20).is_success
            if posted % 10 == 0:
                team.await_events("call", 1 + 20 * posted)
                peaks.append(peak_mib(web))

    print(f"Peak MiB of the web server after every 2 MB: {peaks}")
    # The last 40 MB would be 800 MB if they were kept for each of the twenty readers of the run.
    assert peaks[-1] - peaks[9] < 40


def test_a_thousand_idle_streams_hold_no_database_connections(server):
    team, [web] = new_team(server), server.processes("web")
    team.post(note())
    team.await_events("call", 1)
    before, memory_before = int(server.python(CONNECTIONS)), peak_mib(web)

    with ExitStack() as stack:
        open_readers(stack, server, team.tenant, 1_000)
        during = int(server.python(CONNECTIONS))
        print(f"Connections: {before}, then {during}. MiB: {memory_before}, then {peak_mib(web)}")
        # The pool holds twelve, so this could not be answered if streams kept theirs.
        assert team.status("call")["event_count"] == 1
        assert during < 30
        # Django keeps an idle thread for each event stream, which is every third reader. Websockets have none.
        assert web.num_threads() < 1_000 // 3 + 50
