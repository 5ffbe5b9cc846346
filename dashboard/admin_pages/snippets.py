"""Lines to paste, for each kind of sender."""

import json
from dataclasses import dataclass
from shlex import quote

LABELS = 'agent="front-desk", version="1.0"'
# Name, the client's extra, and the code.
PYTHON_SENDERS = [
    (
        "Pipecat",
        "[pipecat]",
        f"from turnlight_client.pipecat import attach\n\nworker = PipelineWorker(pipeline)\n"
        f"# Before the worker runs:\nattach(worker, {LABELS})",
    ),
    (
        "LiveKit",
        "[livekit]",
        f"from turnlight_client.livekit import attach\n\nattach(session, {LABELS})\n"
        f"await session.start(agent, room=ctx.room)",
    ),
    (
        "VideoSDK",
        "",
        f"from turnlight_client.videosdk import attach\n\nattach(session, {LABELS})\nawait session.start()",
    ),
    (
        "Python",
        "",
        f"from turnlight_client import Turnlight\n\nwith Turnlight().run({LABELS}) as run:\n"
        f'    run.message("user", "Are you open on Friday?")\n    run.message("assistant", "Yes, from nine to five.")',
    ),
]
EXAMPLE_CALL: list[dict[str, object]] = [
    {"type": "run.started", "agent": "front-desk", "version": "1.0"},
    {"type": "message", "role": "user", "text": "Are you open on Friday?"},
    {"type": "metrics.llm", "llm_ttft": 310},
    {"type": "metrics.turn", "wait_ms": 905},
    {"type": "message", "role": "assistant", "text": "Yes, from nine to five."},
    {"type": "run.complete"},
]


@dataclass(frozen=True)
class Snippet:
    sender: str
    # What to do, and the text to paste.
    steps: list[tuple[str, str]]


def snippets(url: str, key: str, run_id: str) -> list[Snippet]:
    return [
        *(_python(url, key, *sender) for sender in PYTHON_SENDERS),
        _opentelemetry(url, key),
        _curl(url, key, run_id),
    ]


def _python(url: str, key: str, sender: str, extra: str, code: str) -> Snippet:
    install = f'pip install "./clients/python{extra}"'
    shell = f"{install}\nexport TURNLIGHT_URL={quote(url)}\nexport TURNLIGHT_KEY={key}"
    return Snippet(sender, [("In your agent's environment, from a clone of Turnlight", shell), ("In its code", code)])


def _opentelemetry(url: str, key: str) -> Snippet:
    shell = (
        f"export OTEL_EXPORTER_OTLP_ENDPOINT={quote(url)}\n"
        f"export OTEL_EXPORTER_OTLP_HEADERS=Authorization=Bearer%20{key}\n"
        "export OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf\n"
        "export OTEL_BSP_SCHEDULE_DELAY=500"
    )
    return Snippet("OpenTelemetry", [("For an agent that exports traces already, in any language", shell)])


def _curl(url: str, key: str, run_id: str) -> Snippet:
    events = "\n".join(json.dumps({"run_id": run_id} | event) for event in EXAMPLE_CALL)
    shell = (
        f"curl {quote(url + '/internal/telemetry')} \\\n"
        f"  --header 'Authorization: Bearer {key}' \\\n"
        f"  --header 'Content-Type: application/x-ndjson' --data-binary @- <<'END'\n{events}\nEND"
    )
    return Snippet("curl", [("A whole call, with nothing to install", shell)])
