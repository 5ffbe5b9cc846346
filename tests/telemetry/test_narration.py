import gzip
import io
import itertools
import json
import os
import re
import subprocess
import sys

import pytest
from django.conf import settings
from django.core.management import CommandError, call_command
from google.protobuf.json_format import MessageToDict
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from runs.management.commands import trace as trace_command
from runs.queries.events import PageQuery, event_page
from telemetry.narration import narrate
from telemetry.sources.aitp.narration import LINES as AITP_LINES
from tenants.access import Access
from tenants.models import Role
from tests.senders import SAMPLES, bodies_of, every_sample_event, lines_of, run_id_of

CALL = [
    {"run_id": "r", "type": "run.started", "agent": "desk"},
    {"run_id": "r", "type": "message", "role": "user", "text": "Write to ann@example.com"},
    {"run_id": "r", "type": "metrics.llm", "llm_ttft": 310.4, "prompt_tokens": 1200, "model": "small"},
    {"run_id": "r", "type": "something.else"},
    {"run_id": "r", "type": "tool", "name": "send", "error": "mailbox full"},
    {"run_id": "r", "type": "message", "role": "assistant", "text": "It bounced.", "interrupted": True},
    {"run_id": "r", "type": "score", "name": "solved", "value": False},
    {"run_id": "r", "type": "run.complete"},
]
TOLD = [
    "[run] started, agent desk",
    '[user] "Write to [email]"',
    "[llm] first token in 310 ms, 1,200 tokens in, with small",
    "[error] tool send failed: mailbox full",
    '[agent] "It bounced.", interrupted',
    "[score] solved = false",
    "[run] finished",
]


def trace(*arguments):
    out = io.StringIO()
    call_command("trace", *map(str, arguments), stdout=out, stderr=io.StringIO())
    return out.getvalue().splitlines()


def narrated(sender, run_id, role):
    return list(narrate(event_page(Access(sender.tenant, role), sender.run(run_id), PageQuery())["events"]))


@pytest.fixture
def saved(tmp_path):
    def save(body):
        (tmp_path / "saved").write_bytes(body)
        return tmp_path / "saved"

    return save


def test_every_line_has_a_topic_and_words():
    lines = list(narrate(every_sample_event()))
    assert len(lines) > 400
    assert [line for line in lines if not re.fullmatch(r"\[[a-z_]+\] \S.*", line) or "None" in line] == []


def test_every_event_of_aitps_samples_has_a_line():
    events = lines_of("aitp/run.jsonl") + lines_of("aitp/run-failed.jsonl")
    lines = list(narrate(events))
    assert len(lines) == len(events)
    assert "[trust] established researcher → writer, grants write.content, token dfd2c115-379…" in lines
    assert lines[-1].startswith("[run] failed: ")


@pytest.mark.parametrize("kind", AITP_LINES)
def test_an_aitp_line_stands_without_its_fields(kind):
    [line] = narrate([{"run_id": "r", "type": kind, "scenario_ref": None}])
    assert re.fullmatch(r"\[[a-z]+\] [a-z ]+", line)


def test_text_can_neither_break_a_line_nor_steer_a_terminal():
    [line] = narrate([{"type": "message", "role": "user", "text": "a\r\n[run] b\u2028c\x1b[2J\x9b\u202e{error}"}])
    assert line == '[user] "a [run] b c [2J {error}"'


def test_narration_keeps_pace_with_an_endless_run():
    assert list(itertools.islice(narrate(itertools.repeat(CALL[-1])), 2)) == ["[run] finished"] * 2


def test_a_senders_own_facts_field_is_not_taken_for_ours():
    assert list(narrate([{"type": "run.complete", "facts": {"weather": "fine"}}])) == ["[run] finished"]


def test_a_viewer_gets_the_figures_without_the_words(sender):
    sender.post(CALL)
    assert narrated(sender, "r", Role.MEMBER) == TOLD
    assert narrated(sender, "r", Role.VIEWER) == [
        TOLD[0],
        "[user] the caller spoke",
        TOLD[2],
        "[error] tool send failed",
        "[agent] the agent replied, interrupted",
        *TOLD[-2:],
    ]


@pytest.mark.parametrize("sample", ["aitp/run.jsonl", "parlora/session.jsonl", "livekit", "pipecat", "videosdk"])
def test_a_stored_run_its_file_and_its_facts_tell_the_same_story(sender, sample):
    if sample.endswith(".jsonl"):
        files, run_id = [SAMPLES / sample], lines_of(sample)[0]["run_id"]
        sender.post(files[0].read_bytes())
    else:
        files, run_id = sorted((SAMPLES / sample).glob("*.pb")), run_id_of(sample)
        for format, body in bodies_of(sample):
            sender.post(body, format)
    stored = trace(run_id, "--tenant", "acme")
    assert stored == trace("--file", *files) == narrated(sender, run_id, Role.MEMBER)
    assert [line.split()[0] for line in narrated(sender, run_id, Role.VIEWER)] == [line.split()[0] for line in stored]


@pytest.mark.parametrize(
    "body",
    [
        json.dumps(CALL, indent=1).encode("utf-16"),
        gzip.compress("\n".join(map(json.dumps, CALL)).encode()),
        b"\n" + "\r\n".join(map(json.dumps, CALL)).encode() + b'\n{"cut',
        json.dumps({"run_id": "r", "status": "success", "events": CALL}).encode(),
        json.dumps([event | {"id": n} for n, event in enumerate(CALL)] * 2).encode(),
    ],
    ids=["array", "gzip", "lines", "saved reply", "sent twice"],
)
def test_a_file_is_redacted_however_it_was_saved(saved, body):
    assert trace("--file", saved(body)) == TOLD


def test_a_collectors_file_of_requests_reads_as_the_requests_do(saved):
    requests = [json.dumps(MessageToDict(TracesData.FromString(body))) for _, body in bodies_of("pipecat")]
    assert trace("--file", saved("\n".join(requests).encode())) == trace(
        "--file", *sorted(SAMPLES.glob("pipecat/*.pb"))
    )


def test_a_card_read_over_several_turns_is_redacted_in_a_file(saved):
    lines = [
        ("assistant", "What is the card number?"),
        ("user", "4111 1111"),
        ("assistant", "Go on."),
        ("user", "1111 1111"),
    ]
    events = [{"type": "message", "role": role, "text": text} for role, text in lines]
    assert "1111" not in "".join(trace("--file", saved(json.dumps(events).encode())))


def test_a_file_needs_no_database(tmp_path):
    environment = os.environ | {
        "DATABASE_URL": f"postgres:///none?host={tmp_path}",
        "TURNLIGHT_DATA_DIR": str(tmp_path),
    }
    command = [sys.executable, "manage.py", "trace", "--file", SAMPLES / "videosdk/hooks.jsonl"]
    done = subprocess.run(command, cwd=settings.BASE_DIR, env=environment, capture_output=True, text=True, check=True)
    assert '[user] "Hello, I am waiting for a parcel."' in done.stdout


@pytest.mark.parametrize(
    ("body", "message"), [(b"hello", "neither JSON nor OTLP"), (b"\x1f\x8b\x08", "gzip"), (b"[1]", "no events")]
)
def test_an_unreadable_file_gets_one_clear_line(saved, body, message):
    with pytest.raises(CommandError, match=message):
        trace("--file", saved(body))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["r"], "Give either"),
        (["--file", "absent"], "No such file"),
        (["r", "--tenant", "acme"], "no run with that id"),
    ],
)
def test_a_wrong_request_gets_one_clear_line(tenant, arguments, message):
    with pytest.raises(CommandError, match=message):
        trace(*arguments)


def test_follow_waits_for_a_run_and_prints_each_event_once(sender, monkeypatch):
    pending = iter(CALL)
    monkeypatch.setattr(trace_command, "sleep", lambda seconds: sender.post(next(pending)))
    assert trace("r", "--tenant", "acme", "--follow") == TOLD
