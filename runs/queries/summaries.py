"""A run as lists, tiles and sockets show it."""

from collections.abc import Sequence
from typing import Literal, TypedDict

from runs import log
from runs.models import Run, Status
from runs.names import find_run
from runs.queries.params import RunNotFound
from tenants.access import Access

LAST_LINE_CHARACTERS = 300
STAGE_OF_STATE = {"thinking": "llm_ttft", "tool": "tool"}


class Line(TypedDict):
    role: Literal["user", "agent"]
    text: str


class Waiting(TypedDict):
    since: float
    stage: str


class RecentTurn(TypedDict):
    wait_ms: float | None
    unanswered: bool


class RunSummary(TypedDict):
    run_id: str
    status: str
    source: str | None
    agent: str | None
    version: str | None
    environment: str | None
    user_id: str | None
    tags: dict[str, str]
    created_at: float
    ended_at: float | None
    duration_ms: float | None
    event_count: int
    error_count: int
    turn_count: int
    unanswered_count: int
    tokens_in: int | None
    tokens_out: int | None
    tokens_cached: int | None
    cost_usd: float | None
    cost_partial: bool
    usage_seconds: float | None
    worst_wait_ms: float | None
    scores: dict[str, float | str | bool | None]
    on_hold: bool
    content_expired: bool
    generation: int
    state: str | None
    last_line: Line | None
    recent_turns: list[RecentTurn]
    waiting: Waiting | None


def get_run(access: Access, run_id: str) -> Run:
    """By any id that it has had. The other functions take the run that this gives."""
    run = find_run(access.tenant, run_id)
    if run is None:
        raise RunNotFound("This tenant has no run with that id.")
    return run


def shows_content(access: Access, run: Run) -> bool:
    return access.sees_content and not run.content_expired


def summary_of(access: Access, run: Run) -> RunSummary:
    return summaries_of(access, [run])[0]


def summaries_of(access: Access, runs: Sequence[Run]) -> list[RunSummary]:
    lines = _last_lines([run for run in runs if shows_content(access, run)])
    return [_summary(run, run.user_id if shows_content(access, run) else None, lines.get(run.pk)) for run in runs]


def _summary(run: Run, user_id: str | None, last_line: Line | None) -> RunSummary:
    running = run.status == Status.RUNNING
    return {
        "run_id": run.name,
        "status": run.status,
        "source": run.source,
        "agent": run.agent,
        "version": run.version,
        "environment": run.environment,
        "user_id": user_id,
        "tags": run.tags,
        "created_at": run.created_at,
        "ended_at": run.ended_at,
        "duration_ms": run.duration_ms,
        "event_count": run.event_count,
        "error_count": run.error_count,
        "turn_count": run.turn_count,
        "unanswered_count": run.unanswered_count,
        "tokens_in": run.tokens_in,
        "tokens_out": run.tokens_out,
        "tokens_cached": run.tokens_cached,
        "cost_usd": run.cost_usd,
        "cost_partial": run.cost_partial,
        "usage_seconds": run.usage_seconds,
        "worst_wait_ms": run.worst_wait_ms,
        "scores": run.scores,
        "on_hold": run.on_hold,
        "content_expired": run.content_expired,
        "generation": run.generation,
        "state": run.state if running else None,
        "last_line": last_line,
        "recent_turns": [{"wait_ms": ms, "unanswered": unanswered} for _, ms, unanswered in run.tally.recent_turns],
        "waiting": waiting_of(run) if running else None,
    }


def waiting_of(run: Run) -> Waiting | None:
    """A heartbeat knows the stage while it hangs. Events tell only which stage finished last."""
    since, finished = run.tally.waiting or (None, None)
    if run.state in STAGE_OF_STATE and (began := since or run.state_since):
        return {"since": began, "stage": STAGE_OF_STATE[run.state]}
    if since is None or run.state in ("speaking", "hold"):
        return None
    return {"since": since, "stage": "tts_ttfb" if finished == "llm_ttft" else "llm_ttft"}


def _last_lines(runs: list[Run]) -> dict[int, Line]:
    texts = log.texts_at((run.pk, run.tally.last_said[1]) for run in runs if run.tally.last_said)
    return {
        pk: {"role": "agent" if said.agent else "user", "text": text[:LAST_LINE_CHARACTERS]}
        for (pk, _), said in texts.items()
        if (text := said.agent or said.user)
    }
