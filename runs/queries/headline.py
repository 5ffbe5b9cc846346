"""The one sentence that says how a run went."""

from typing import Literal, TypedDict

from runs.models import Failure, Run, Status
from runs.queries.turns import TurnRow, worst_turn
from tenants.access import Access

# Callers start to notice a pause at about this length.
SLOW_WAIT_MS = 1500
STAGE_NAMES = {
    "stt": "speech recognition",
    "eou": "end-of-turn detection",
    "llm_ttft": "the model's first token",
    "tool": "a tool",
    "tts_ttfb": "speech synthesis",
    "realtime_ttfb": "the realtime model's first audio",
}
OPENINGS: dict[str, str] = {
    Status.RUNNING: "Running",
    Status.SUCCESS: "Finished",
    Status.FAILED: "Failed",
    Status.CANCELLED: "Cancelled",
    Status.LOST: "Fell silent without ending",
}


class Headline(TypedDict):
    text: str
    # This is the number of the turn that the text speaks of.
    turn: int | None
    tone: Literal["good", "slow", "bad"]


def headline_of(access: Access, run: Run) -> Headline:
    return headline_from(run, worst_turn(access, run))


def headline_from(run: Run, turn: TurnRow | None) -> Headline:
    """Makes the headline from the run's worst turn. It uses facts alone, so viewers get the same sentence."""
    troubled = run.status in (Status.FAILED, Status.LOST)
    if turn and turn["unanswered"]:
        return {"text": _dead_air(run, turn), "turn": turn["n"], "tone": "bad"}
    if turn is None or turn["wait_ms"] is None:
        return {"text": _outcome(run), "turn": None, "tone": "bad" if troubled or run.error_count else "good"}
    text = f"Turn {turn['n']}: the caller waited {duration_text(turn['wait_ms'])}{_blame(turn)}."
    if troubled:
        return {"text": f"{_outcome(run)} {text}", "turn": turn["n"], "tone": "bad"}
    return {"text": text, "turn": turn["n"], "tone": "slow" if turn["wait_ms"] >= SLOW_WAIT_MS else "good"}


def duration_text(ms: float) -> str:
    if ms < 100:
        return f"{ms:.0f} ms"
    seconds = round(ms / 1000)
    return f"{ms / 1000:.1f} s" if seconds < 120 else f"{seconds // 60} min {seconds % 60} s"


def _dead_air(run: Run, turn: TurnRow) -> str:
    cause = f" after an error in {turn['errors'][0]['source']}" if turn["errors"] else ""
    others = f" In all, {run.unanswered_count} turns went unanswered." if run.unanswered_count > 1 else ""
    return f"Turn {turn['n']}: the caller spoke and got no reply{cause}.{others}"


def _blame(turn: TurnRow) -> str:
    stage, ms = turn["slow_stage"], turn["slow_ms"]
    if stage is None or ms is None:
        return ""
    if (unexplained := turn["unexplained_ms"] or 0) > sum(part["ms"] for part in turn["breakdown"]):
        return f"; no reported stage explains {duration_text(unexplained)} of it"
    name = STAGE_NAMES[stage]
    if stage == "tool" and turn["slowest_tool"]:
        several = len(turn["tools"]) > 1
        name = f"tools, above all {turn['slowest_tool']}," if several else f"the tool {turn['slowest_tool']}"
    usual = f", usually {duration_text(turn['usual'][stage])}" if stage in turn["usual"] else ""
    return f"; {name} took {duration_text(ms)}{usual}"


def _outcome(run: Run) -> str:
    took = "" if run.duration_ms is None else f" after {duration_text(run.duration_ms)}"
    source = Failure.objects.filter(run=run).order_by("seq").values_list("source", flat=True).first()
    if source is None:
        return f"{OPENINGS[run.status]}{took}, with no errors."
    errors = "one error," if run.error_count == 1 else f"{run.error_count:,} errors, the first"
    return f"{OPENINGS[run.status]}{took}, with {errors} in {source}."
