import asyncio
import contextlib
import dataclasses
import datetime
import decimal
import subprocess
import sys

import pytest
from turnlight_client import Turnlight, UploadError, recording

from tests.clients.support import ROOT, execute


@pytest.mark.parametrize(
    ("raised", "end", "error"),
    [
        (None, "run.complete", None),
        (SystemExit(0), "run.complete", None),
        (SystemExit(3), "run.failed", "SystemExit: 3"),
        (TimeoutError(), "run.failed", "TimeoutError"),
        (ValueError("no line"), "run.failed", "ValueError: no line"),
        (asyncio.CancelledError(), "run.cancelled", None),
    ],
)
def test_the_way_a_block_ends_is_the_way_its_run_ends(turnlight, receiver, raised, end, error):
    with pytest.raises(type(raised)) if raised else contextlib.nullcontext(), turnlight.run(agent="desk"):
        if raised:
            raise raised

    turnlight.flush(30)
    assert receiver.types() == ["run.started", end]
    assert receiver.events[-1].get("error") == error


def test_a_run_ends_once_and_can_be_scored_afterwards(turnlight, receiver):
    async def call():
        async with turnlight.run() as run:
            run.fail("no line")
        run.state("thinking")
        run.score("resolved", False)

    asyncio.run(call())

    turnlight.flush(30)
    assert [event["type"] for event in receiver.events] == ["run.started", "heartbeat", "run.failed", "score"]
    assert receiver.events[-1]["value"] is False


def test_each_change_of_state_is_one_heartbeat(turnlight, receiver):
    with turnlight.run() as run:
        for state in ("thinking", "thinking", "speaking"):
            run.state(state)

    turnlight.flush(30)
    beats = [(event.get("state"), event["interval"]) for event in receiver.of_type("heartbeat")]
    assert beats == [(None, 10), ("thinking", 10), ("speaking", 10)]


def test_an_unknown_value_is_left_out_and_zero_is_kept(turnlight, receiver):
    with turnlight.run() as run:
        run.llm(tokens_out=0)

    turnlight.flush(30)
    assert receiver.of_type("metrics.llm")[0].keys() == {"id", "ts", "run_id", "type", "completion_tokens"}


@dataclasses.dataclass
class Booking:
    day: datetime.date


class Hostile:
    def __str__(self):
        raise RuntimeError


def circular():
    items = []
    items.append(items)
    return items


@pytest.mark.parametrize(
    ("value", "sent"),
    [
        (Booking(datetime.date(2027, 1, 8)), {"day": "2027-01-08"}),
        (decimal.Decimal("1.5"), 1.5),
        (b"RIFF", "[4 bytes]"),
        ({1}, [1]),
        ("half \ud83d\nline", "half \ud83d\nline"),
        (Hostile(), "[Hostile that is not JSON]"),
        (circular(), "[list that is not JSON]"),
        ({(1, 2): 3}, "[dict that is not JSON]"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_no_value_makes_emitting_raise_or_lose_the_other_fields(turnlight, receiver, value, sent):
    with turnlight.run() as run:
        run.tool("book", {"day": "Friday"}, value)

    turnlight.flush(30)
    [event] = receiver.of_type("tool")
    assert (event["arguments"], event["result"]) == ({"day": "Friday"}, sent)


def test_an_event_holds_its_values_as_they_were_when_emitted(turnlight, receiver):
    basket = ["apple"]
    turnlight.emit("call", "note", basket=basket, id="mine", type="other", run_id="other")
    basket.append("pear")

    turnlight.flush(30)
    [event] = receiver.events
    assert (event["basket"], event["id"], event["type"], event["run_id"]) == (["apple"], "mine", "note", "call")


def test_without_a_key_nothing_is_sent_and_one_warning_says_so(receiver):
    program = "from turnlight_client import Turnlight\nfor _ in 1, 2:\n with Turnlight().run() as run: run.wait(1)"

    assert execute([sys.executable, "-c", program], receiver.url, key="").stderr.count("TURNLIGHT_KEY") == 1
    assert not receiver.requests


def test_a_key_in_the_url_and_stray_whitespace_are_accepted(receiver, monkeypatch):
    monkeypatch.delenv("TURNLIGHT_KEY", raising=False)
    client = Turnlight(f" {receiver.url}/k/secret/\n")
    client.emit("call", "note")

    assert client.flush(30)
    assert receiver.requests[0][0] == "/k/secret/internal/telemetry"
    assert "secret" not in repr(client.endpoint)


@pytest.mark.parametrize(
    ("url", "key"),
    [
        ("turnlight.invalid:8000", "key"),
        ("ftp://turnlight.invalid", "key"),
        ("https://turnlight.invalid:port", "key"),
        ("https://me:password@turnlight.invalid", "key"),
        ("https://turnlight.invalid", "“key”"),
    ],
)
def test_malformed_settings_are_refused_at_once(url, key):
    with pytest.raises(ValueError):
        Turnlight(url, key)


def test_the_client_imports_with_only_the_standard_library():
    program = "import turnlight_client.aitp, turnlight_client.videosdk"

    assert subprocess.run([sys.executable, "-S", "-c", program], cwd=ROOT / "clients/python").returncode == 0


def test_a_recording_follows_the_events_and_waits_for_the_run_to_be_known(turnlight, receiver, tmp_path, monkeypatch):
    monkeypatch.setattr(recording, "RETRY_PAUSES_SECONDS", (0, 0))
    (tmp_path / "call.wav").write_bytes(b"RIFF audio")
    with turnlight.run(run_id="a/b c") as run:
        pass
    turnlight.flush(30)
    receiver.replies = [(404, {}), "hang up"]

    run.upload_recording(tmp_path / "call.wav", started_at=1800000000.5)

    uploads = [(path, body) for path, _, body in receiver.requests[-3:]]
    assert uploads == [("/runs/a%2Fb%20c/recording?started_at=1800000000.5", b"RIFF audio")] * 3


def test_a_refused_recording_raises_with_the_reason(turnlight, receiver):
    with turnlight.run() as run:
        pass
    turnlight.flush(30)
    receiver.replies = [(403, {"error": {"message": "Recordings are off."}})]

    with pytest.raises(UploadError, match="Recordings are off"):
        run.upload_recording(b"RIFF audio")
