"""Computing one turn's figures from its marks, with no database access."""

from collections.abc import Iterable

from msgspec import Struct

from runs.formats.records import Mark
from telemetry.sources.facts import Interruption, Reply, Stage, Synthesis

# A caller who speaks again or hangs up this soon had not been waiting for an answer.
AT_ONCE_SECONDS = 1.5
# Where only the end of the caller's utterance is known, the utterance is taken to have lasted this long.
UTTERANCE_SECONDS = 1.5
FIRST_AUDIO_STAGES = ("tts_ttfb", "realtime_ttfb")


class TurnOutcome(Struct, gc=False):
    """The figures of a turn that a drain computes at once."""

    counted: bool
    wait_ms: float | None
    unanswered: bool
    interrupted: bool
    failed: bool
    # This is when the caller stopped speaking, if they have no answer yet.
    waiting_since: float | None


class TurnFigures(Struct):
    """The figures of a turn that are not stored, and are computed when it is read."""

    # This maps each stage to milliseconds. It counts a stage's first occurrence, except that tools are added up.
    stages: dict[str, float]
    # These are the stages of the wait in order, each less its overlap with earlier ones. They add up to at most the
    # wait.
    breakdown: list[tuple[str, float]]
    unexplained_ms: float | None
    tokens_in: int | None
    tokens_out: int | None
    cost_usd: float | None
    cost_partial: bool
    tools: list[str]
    # These are the seqs of the events whose `user_text` and `agent_text` are this turn's words, and of those with an
    # error.
    user_seq: int | None
    agent_seqs: list[int]
    error_seqs: list[int]
    # This counts the events in the middle of a very long turn whose words and tool names are left out above.
    omitted: int


def outcome_of(marks: list[Mark], followed_at: float | None, caller_follows: bool) -> TurnOutcome:
    spoke_until = speech_end = first_audio = wait_ms = None
    audible = interrupted = has_error = voice_failed = False
    reply, synthesis = Reply.NONE, Synthesis.NONE
    for mark in marks:
        if mark.error:
            has_error, voice_failed = True, voice_failed or mark.error == "tts"
        if (moment := mark.moment) is None:
            continue
        if moment.opens and spoke_until is None:
            spoke_until = mark.end
        if wait_ms is None:
            wait_ms = moment.wait_ms
        if moment.reply > reply:
            reply = moment.reply
        if moment.synthesis > synthesis:
            synthesis = moment.synthesis
        if moment.interrupted:
            interrupted = interrupted or caller_follows or moment.interrupted == Interruption.CERTAIN
        speech_end = speech_end or moment.speech_end
        first_audio = first_audio or moment.first_audio
        audible = audible or moment.audible
    if wait_ms is None and speech_end and first_audio and first_audio >= speech_end:
        wait_ms = round((first_audio - speech_end) * 1000, 3)
    heard = audible or wait_ms is not None or bool(first_audio)
    answered = heard or (reply >= Reply.GIVEN and not voice_failed and not _owes_audio(marks, synthesis))
    since = None if answered or spoke_until is None else speech_end or spoke_until
    gave_up = since is not None and followed_at is not None and followed_at - since > AT_ONCE_SECONDS
    return TurnOutcome(
        counted=spoke_until is not None or bool(reply) or wait_ms is not None or has_realtime_reply(marks),
        wait_ms=wait_ms,
        unanswered=gave_up or (since is not None and has_error and followed_at is not None),
        interrupted=interrupted and answered,
        failed=has_error and not answered,
        waiting_since=since,
    )


def _owes_audio(marks: list[Mark], synthesis: Synthesis) -> bool:
    if synthesis == Synthesis.IF_CASCADE:
        return _has_stage(marks, "llm_ttft")
    return synthesis == Synthesis.CERTAIN


def _has_stage(marks: list[Mark], name: str) -> bool:
    return any(stage.name == name for mark in marks for stage in mark.stages)


def has_realtime_reply(marks: list[Mark]) -> bool:
    """A realtime model may transcribe neither side, and its reply is then the only sign of a turn."""
    return _has_stage(marks, "realtime_ttfb")


def began_at(marks: list[Mark]) -> float:
    """Gives the time at which the caller began this turn, as far as can be told."""
    first = marks[0]
    if first.moment and first.moment.speech_start:
        return first.moment.speech_start
    if first.moment and first.moment.opens in ("speech", "prompt"):
        return first.at / 1e6
    return first.end - UTTERANCE_SECONDS


def fold(marks: list[Mark], wait_ms: float | None) -> TurnFigures:
    stages = [stage for mark in marks for stage in mark.stages]
    usages = [mark.usage for mark in marks if mark.usage]
    firsts: dict[str, float] = {stage.name: stage.ms for stage in reversed(stages)}
    if "tool" in firsts:
        firsts["tool"] = round(sum(ms for _, ms in _uncovered(s for s in stages if s.name == "tool")), 3)
    breakdown = _within(wait_ms, _uncovered(_before_first_audio(stages)))
    costs = [usage.cost_usd for usage in usages if usage.cost_usd is not None]
    return TurnFigures(
        stages=firsts,
        breakdown=breakdown,
        unexplained_ms=None if wait_ms is None else max(0.0, round(wait_ms - sum(ms for _, ms in breakdown), 3)),
        tokens_in=sum_known(usage.tokens_in for usage in usages),
        tokens_out=sum_known(usage.tokens_out for usage in usages),
        cost_usd=round(sum(costs), 9) if costs else None,
        cost_partial=len(costs) < len(usages),
        tools=_tools(marks),
        user_seq=next((mark.seq for mark in marks if mark.moment and mark.moment.words), None),
        agent_seqs=_closest_replies(marks),
        error_seqs=[mark.seq for mark in marks if mark.error],
        omitted=sum(mark.summarises for mark in marks),
    )


def sum_known(counts: Iterable[int | None]) -> int | None:
    known = [count for count in counts if count is not None]
    return sum(known) if known else None


def _tools(marks: list[Mark]) -> list[str]:
    """Gives the tool calls that were reported, or else those in messages and history, which would only repeat them."""
    moments = [mark.moment for mark in marks if mark.moment]
    asked = dict(call for moment in moments for call in moment.asked)
    return [tool for moment in moments for tool in moment.tools] or list(asked.values())


def _closest_replies(marks: list[Mark]) -> list[int]:
    replies = [(mark.moment.reply, mark) for mark in marks if mark.moment and mark.moment.reply]
    closest = max((reply for reply, _ in replies), default=Reply.NONE)
    chosen = [mark for reply, mark in replies if reply == closest]
    first = chosen[0] if chosen else None
    if first and first.moment and first.moment.opens == "prompt":
        # An agent's span holds its final answer. The calls inside that span returned only intermediate results.
        chosen = [mark for mark in chosen if mark is first or mark.end > first.end]
    return [mark.seq for mark in chosen]


def _before_first_audio(stages: list[Stage]) -> list[Stage]:
    """Later sentences, and model calls made while the agent is already speaking, are no part of the wait."""
    audio = next((stage for stage in stages if stage.name in FIRST_AUDIO_STAGES), None)
    heard_at = audio.start + audio.ms / 1000 if audio and audio.start else None
    return [
        stage
        for stage in stages
        if stage is audio
        or (stage.name not in FIRST_AUDIO_STAGES and not (heard_at and stage.start and stage.start >= heard_at))
    ]


def _uncovered(stages: Iterable[Stage]) -> list[tuple[str, float]]:
    """Gives each stage's length, less its overlap with stages that finished earlier."""
    parts: list[tuple[str, float]] = []
    covered: list[tuple[float, float]] = []
    for stage in sorted(stages, key=lambda stage: stage.start + stage.ms / 1000 if stage.start else float("inf")):
        shared = 0.0
        if stage.start:
            start, end = stage.start * 1000, stage.start * 1000 + stage.ms
            while covered and covered[-1][1] > stage.start * 1000:
                earlier_start, earlier_end = covered.pop()
                shared += earlier_end - max(earlier_start, stage.start * 1000)
                start = min(start, earlier_start)
            covered.append((start, end))
        parts.append((stage.name, round(max(0.0, stage.ms - shared), 3)))
    return parts


def _within(wait_ms: float | None, parts: list[tuple[str, float]]) -> list[tuple[str, float]]:
    """Stages that add up to more than the wait must have overlapped, so they are scaled to fit it."""
    total = sum(ms for _, ms in parts)
    if wait_ms is None or total <= wait_ms:
        return parts
    return [(name, round(ms * wait_ms / total, 3)) for name, ms in parts]
