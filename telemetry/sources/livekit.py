"""The spans of LiveKit Agents. Its durations are in seconds."""

from typing import Any

from telemetry.sources.facts import Fields, Interruption, Lifecycle, Moment, Reading, Reply, Synthesis
from telemetry.sources.snippets import EXAMPLE_LABELS, python_snippet
from telemetry.sources.source import Adapter, Source
from telemetry.sources.spans import Timed, read_model, read_span, speech_usage, token_usage
from telemetry.sources.values import (
    amount,
    first,
    identifier,
    is_true,
    labels,
    mapping,
    measure,
    name,
    notes,
    said,
    stage,
    text,
    unix_time,
)

NAME = "livekit"
# The first word of a failed span's name says which component failed.
ERROR_SOURCES = {"llm": "llm", "tts": "tts", "stt": "stt", "eou": "eou", "function": "tool", "realtime": "realtime"}
SPEECH_SIGNS = frozenset({"lk.transcript_confidence", "lk.transcription_delay", "lk.end_of_turn_delay"})


def claims(fields: Fields) -> bool:
    return fields.get("scope") == "livekit-agents"


def read(fields: Fields) -> Reading:
    span = read_span(fields, NAME)
    if span.facts.error:
        span.facts.error = ERROR_SOURCES.get(span.name.partition("_")[0], "agent")
    if reader := READERS.get(span.name):
        reader(span)
    span.reading.user_id = span.reading.user_id or identifier(span.attributes.get("lk.pii.sip.phoneNumber"))
    return span.reading


def _content(span: Timed, key: str) -> Any:
    """Newer releases keep content under `lk.pii`."""
    return first(span.attributes, (f"lk.pii.{key}", f"lk.{key}"))


def _seconds(span: Timed, key: str) -> float | None:
    return amount(span.attributes.get(key), 1000)


def _session(span: Timed) -> None:
    span.facts.labels += labels(3, agent=span.attributes.get("lk.agent_name"))
    span.reading.run_id = span.reading.run_id or identifier(span.attributes.get("lk.room_sid"))


def _close(span: Timed) -> None:
    span.facts.notes = notes({"close_reason": span.attributes.get("lk.close_reason")}, "close_reason")
    if span.attributes.get("lk.close_reason") == "error":
        span.facts.lifecycle = span.facts.lifecycle or Lifecycle()
        span.facts.lifecycle.fails = "always"


def _user_turn(span: Timed) -> None:
    span.reading.user_text = said(_content(span, "user_transcript"))
    if not span.reading.user_text and SPEECH_SIGNS.isdisjoint(span.attributes):
        return  # The span is a noise that produced no transcript.
    # Both delays count from the end of speech, so the second holds the first.
    stt_ms, eou_ms = _seconds(span, "lk.transcription_delay"), _seconds(span, "lk.end_of_turn_delay")
    speech_end = span.end - eou_ms / 1000 if span.end and eou_ms else None
    read_model(span.facts, span.attributes)
    span.facts.moment = Moment("speech", speech_start=span.start, speech_end=speech_end)
    span.facts.stages = stage("stt", stt_ms, speech_end) + stage("eou", eou_ms, speech_end)


def _user_speaking(span: Timed) -> None:
    """A model that detects turns itself leaves no `user_turn`, and this is then all that shows of the caller."""
    span.facts.moment = Moment("voice", speech_start=span.start, speech_end=span.end)


def _agent_turn(span: Timed) -> None:
    reading, cut = span.reading, is_true(span.attributes.get("lk.interrupted"))
    reading.agent_text = said(_content(span, "response.text"))
    moment = span.facts.moment = Moment(
        reply=Reply.GIVEN if reading.agent_text else Reply.NONE,
        wait_ms=_seconds(span, "lk.e2e_latency"),
        interrupted=Interruption.CERTAIN if cut else Interruption.NONE,
    )
    # Typed input has no `user_turn`. A reply to speech has a wait, and a discarded early draft has no text.
    if moment.wait_ms is None and moment.reply and not cut and (typed := said(_content(span, "user_input"))):
        reading.user_text, moment.opens = typed, "prompt"
    reading.repeats = "lk.pii.instructions" in span.attributes


def _agent_speaking(span: Timed) -> None:
    span.facts.moment = Moment(audible=True, first_audio=span.start)


def _llm_node(span: Timed) -> None:
    """A custom node that bypasses the LLM classes has the usage too."""
    _llm_request(span)
    span.facts.stages = stage("llm_ttft", _seconds(span, "lk.response.ttft"), span.start)
    span.facts.measures = measure("llm_duration", None if span.facts.error else span.duration_ms)
    span.reading.agent_text = said(_content(span, "response.text"))
    if span.reading.agent_text:
        span.facts.moment = Moment(reply=Reply.DRAFTED)


def _llm_request(span: Timed) -> None:
    read_model(span.facts, span.attributes)
    span.facts.usage, span.reading.repeats = token_usage(span.attributes), True


def _realtime(span: Timed) -> None:
    _llm_request(span)
    span.facts.stages = stage("realtime_ttfb", _seconds(span, "gen_ai.response.time_to_first_chunk"))
    if span.name == "realtime_metrics":
        # LiveKit makes this span for usage that arrives after its turn has ended.
        asked_at = unix_time(mapping(span.attributes.get("lk.realtime_model_metrics")).get("timestamp"))
        span.reading.at = asked_at or span.start


def _tool(span: Timed) -> None:
    tool = name(first(span.attributes, ("gen_ai.tool.name", "lk.function_tool.name"))) or "tool"
    span.facts.moment, span.facts.stages = Moment(tools=(tool,)), stage("tool", span.duration_ms, span.start)
    if is_true(span.attributes.get("lk.function_tool.is_error")) and span.facts.span:
        span.facts.error, span.facts.span.outcome = "tool", "error"
        span.reading.error_text = span.reading.error_text or text(_content(span, "function_tool.output"))


def _tts_node(span: Timed) -> None:
    """LiveKit times the first byte from the first sentence, not from the span's start."""
    read_model(span.facts, span.attributes)
    span.facts.stages = stage("tts_ttfb", _seconds(span, "lk.response.ttfb"))
    if not span.facts.stages:
        span.facts.moment = Moment(synthesis=Synthesis.CERTAIN)


def _tts_request(span: Timed) -> None:
    read_model(span.facts, span.attributes)
    span.facts.usage = speech_usage(mapping(span.attributes.get("lk.tts_metrics")).get("characters_count"))


READERS = {
    "job_entrypoint": _session,
    "agent_session": _session,
    "session_close": _close,
    "user_turn": _user_turn,
    "user_speaking": _user_speaking,
    "agent_turn": _agent_turn,
    "agent_speaking": _agent_speaking,
    "llm_node": _llm_node,
    "llm_request": _llm_request,
    "realtime_inference": _realtime,
    "realtime_metrics": _realtime,
    "function_tool": _tool,
    "tts_node": _tts_node,
    "tts_request": _tts_request,
}

EXAMPLE = f"""\
from turnlight_client.livekit import attach

attach(session, {EXAMPLE_LABELS})
await session.start(agent, room=ctx.room)"""

SOURCE = Source(
    name=NAME,
    title="LiveKit",
    spans=Adapter(claims, read),
    has_root_span=True,
    snippet=python_snippet("LiveKit", EXAMPLE, extra="livekit"),
)
