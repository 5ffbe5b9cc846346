"""Pipecat's spans. Its durations are in seconds."""

from telemetry.sources.facts import Fields, Interruption, Moment, Reading, Reply, Usage
from telemetry.sources.messages import last_from_caller, tools_asked
from telemetry.sources.snippets import EXAMPLE_LABELS, python_snippet
from telemetry.sources.source import Adapter, Source
from telemetry.sources.spans import Timed, read_model, read_span, speech_usage, token_usage
from telemetry.sources.values import amount, first, is_true, measure, name, said, stage

NAME = "pipecat"
# A turn span ends just after the next utterance has begun, so its figures are placed this long before its end.
HANDOVER_SECONDS = 0.2
SHORTEST_AUDIO_MS = 50


def claims(fields: Fields) -> bool:
    return fields.get("scope") in ("pipecat", "pipecat.turn")


def read(fields: Fields) -> Reading:
    span = read_span(fields, NAME)
    if span.name == "turn":
        _turn(span)
    elif service := SERVICES.get(span.name):
        read_model(span.facts, span.attributes)
        if span.facts.error:
            span.facts.error = span.name.partition("_")[0]
        # On a failed span, `metrics.ttfb` is the time to failure, so it is ignored.
        service(span, None if span.facts.error else amount(span.attributes.get("metrics.ttfb"), 1000))
    return span.reading


def _turn(span: Timed) -> None:
    attributes = span.attributes
    wait_ms = amount(attributes.get("turn.user_bot_latency_seconds"), 1000)
    cut = is_true(attributes.get("turn.was_interrupted")) and not attributes.get("turn.ended_by_conversation_end")
    if cut or wait_ms is not None:
        interrupted = Interruption.IF_CALLER_FOLLOWS if cut else Interruption.NONE
        span.facts.moment = Moment(wait_ms=wait_ms, interrupted=interrupted)
    if span.start and span.end:
        span.reading.at = max(span.start, span.end - HANDOVER_SECONDS)


def _stt(span: Timed, ttfb_ms: float | None) -> None:
    """`is_final` says only that the provider confirmed the end, which many never do."""
    if (seconds := amount(span.attributes.get("metrics.audio_seconds"))) is not None:
        span.facts.usage = Usage(audio_seconds=seconds)
    if not (words := said(span.attributes.get("transcript"))):
        return
    speech_end = span.end - ttfb_ms / 1000 if span.end and ttfb_ms is not None else None
    span.reading.user_text = words
    span.facts.moment = Moment("speech", speech_start=span.start, speech_end=speech_end)
    span.facts.stages = stage("stt", ttfb_ms, speech_end)


def _llm(span: Timed, ttfb_ms: float | None) -> None:
    reading, facts, attributes = span.reading, span.facts, span.attributes
    facts.usage = token_usage(attributes)
    facts.stages = stage("llm_ttft", ttfb_ms, span.start)
    reading.agent_text, reading.repeats = said(attributes.get("output")), True
    moment = Moment(reply=Reply.DRAFTED if reading.agent_text else Reply.NONE)
    # A tool has no span, and shows only in the prompts that follow it.
    if type(history := attributes.get("input")) is list and len(history) > 1:
        place = last_from_caller(history)
        if since_caller := history[0 if place is None else place + 1 :]:
            moment.asked = tools_asked(since_caller)
    if moment.reply or moment.asked:
        facts.moment = moment
    if not facts.error:
        facts.measures = measure("llm_duration", span.duration_ms)


def _tts(span: Timed, ttfb_ms: float | None) -> None:
    attributes = span.attributes
    span.facts.usage = speech_usage(attributes.get("metrics.character_count"))
    if _gave_audio(span, ttfb_ms):
        span.facts.stages = stage("tts_ttfb", ttfb_ms, span.start)
        span.reading.agent_text = said(attributes.get("text"))
        span.facts.moment = Moment(reply=Reply.GIVEN if span.reading.agent_text else Reply.NONE, audible=True)


def _gave_audio(span: Timed, ttfb_ms: float | None) -> bool:
    """Synthesis can fail with no error. It then has no first byte, or one timed to whatever interrupted it."""
    if ttfb_ms is None:
        return False
    return not is_true(span.attributes.get("tts.interrupted")) or (span.duration_ms or 0) - ttfb_ms > SHORTEST_AUDIO_MS


def _realtime_response(span: Timed, ttfb_ms: float | None) -> None:
    attributes, facts = span.attributes, span.facts
    span.reading.agent_text = said(attributes.get("output"))
    facts.usage = token_usage(attributes)
    facts.moment = Moment(reply=Reply.GIVEN if span.reading.agent_text else Reply.NONE, tools=_realtime_tools(span))
    if span.reading.agent_text:
        facts.stages = stage("realtime_ttfb", ttfb_ms)


def _realtime_tool_call(span: Timed, ttfb_ms: float | None) -> None:
    span.facts.moment = Moment(tools=_realtime_tools(span))


def _realtime_request(span: Timed, ttfb_ms: float | None) -> None:
    span.reading.repeats = True


def _realtime_tools(span: Timed) -> tuple[str, ...]:
    names = name(first(span.attributes, ("function_calls.all_names", "tool.all_function_names")))
    return tuple(names.split(",")) if names else ()


SERVICES = {
    "stt": _stt,
    "llm": _llm,
    "tts": _tts,
    "llm_request": _realtime_request,
    "llm_response": _realtime_response,
    "llm_tool_call": _realtime_tool_call,
}

EXAMPLE = f"""\
from turnlight_client.pipecat import attach

worker = PipelineWorker(pipeline)
# Before the worker runs:
attach(worker, {EXAMPLE_LABELS})"""

SOURCE = Source(
    name=NAME,
    title="Pipecat",
    spans=Adapter(claims, read),
    has_root_span=True,
    snippet=python_snippet("Pipecat", EXAMPLE, extra="pipecat"),
)
