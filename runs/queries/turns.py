"""A run's turns: who said what, how long the caller waited, and which stage was to blame."""

from collections.abc import Mapping
from itertools import groupby
from typing import Annotated, TypedDict

from django.db.models import F, QuerySet
from msgspec import Meta

from runs.derive.fold import TurnFigures, fold
from runs.formats.records import Mark
from runs.models import Run, Turn
from runs.queries.notes import Note, notes_of
from runs.queries.params import Limit, Position, Query
from runs.queries.rollups import usual_stages
from runs.queries.summaries import shows_content
from runs.store import log
from runs.store.log import Depth, Texts
from tenants.access import Access


class TurnQuery(Query):
    after: Annotated[Position, Meta(description="A turn number.")] = 0
    limit: Limit = 1000
    turn: Annotated[Position, Meta(description="Gives the page that holds this turn.")] | None = None
    seq: Annotated[Position, Meta(description="Gives the page that holds this event's turn.")] | None = None


class Part(TypedDict):
    stage: str
    ms: float


class TurnError(TypedDict):
    seq: int
    source: str | None
    message: str | None


class TurnRow(TypedDict):
    n: int
    start: float
    # This is when the caller began to speak, if the sender says.
    speech_start: float | None
    user: str | None
    agent: str | None
    wait_ms: float | None
    stt_ms: float | None
    eou_ms: float | None
    llm_ttft_ms: float | None
    tool_ms: float | None
    tts_ttfb_ms: float | None
    realtime_ttfb_ms: float | None
    unexplained_ms: float | None
    # These are the stages of the wait in order, without overlap. With `unexplained_ms` they add up to the wait.
    breakdown: list[Part]
    slow_stage: str | None
    slow_ms: float | None
    slowest_tool: str | None
    usual: dict[str, float]
    tokens_in: int | None
    tokens_out: int | None
    cost_usd: float | None
    cost_partial: bool
    tools: list[str]
    interrupted: bool
    unanswered: bool
    errors: list[TurnError]
    notes: list[Note]
    # This counts the events of a very long turn that are left out here. The log has them all.
    omitted: int


class TurnPage(TypedDict):
    turns: list[TurnRow]
    # This is the number of the turn that `turn` or `seq` asked for.
    focus: int | None
    # Pass one of these as `after` to get the page on that side.
    previous: int | None
    next: int | None


def turn_page(access: Access, run: Run, query: TurnQuery) -> TurnPage:
    focus = _number_of_event(run, query.seq) if query.seq else query.turn and min(query.turn, run.turn_count)
    after = (focus - 1) // query.limit * query.limit if focus else query.after
    turns = list(_counted(run).order_by("at")[after : after + query.limit + 1])
    following = turns.pop() if len(turns) > query.limit else None
    rows = _rows(access, run, turns, after + 1)
    for row, (notes, omitted) in zip(rows, notes_of(access, run, turns, after == 0, following), strict=True):
        row["notes"] = notes
        row["omitted"] += omitted
    return {
        "turns": rows,
        "focus": focus or None,
        "previous": max(0, after - query.limit) if after else None,
        "next": after + query.limit if following else None,
    }


def worst_turn(access: Access, run: Run) -> TurnRow | None:
    """Gives the first turn that got no reply, or else the one with the longest wait, without its notes."""
    order = ("-unanswered", F("wait_ms").desc(nulls_last=True), "at")
    turn = _counted(run).defer("packed_marks").order_by(*order).first()
    return _rows(access, run, [turn], _number_at(run, turn.at))[0] if turn else None


def _counted(run: Run) -> QuerySet[Turn]:
    return Turn.objects.filter(run=run, counted=True)


def _number_at(run: Run, at: int) -> int:
    return max(1, _counted(run).filter(at__lte=at).count())


def _number_of_event(run: Run, seq: int) -> int | None:
    event = next(log.between(run, seq, seq, Depth.FACTS), None)
    return _number_at(run, event.at) if event and run.turn_count else None


def _rows(access: Access, run: Run, turns: list[Turn], first_number: int) -> list[TurnRow]:
    if not turns:
        return []
    folded = [fold(turn.marks, turn.wait_ms) for turn in turns]
    seqs = {seq for each in folded for seq in (each.user_seq, *each.agent_seqs, *each.error_seqs) if seq}
    found = log.texts_at((run.pk, seq) for seq in seqs) if shows_content(access, run) else {}
    texts: dict[int | None, Texts] = {seq: said for (_, seq), said in found.items()}
    usual = usual_stages(access.tenant, run.agent)
    return [_row(first_number + n, turn, folded[n], texts, usual) for n, turn in enumerate(turns)]


def _row(
    n: int, turn: Turn, figures: TurnFigures, texts: Mapping[int | None, Texts], usual: dict[str, float]
) -> TurnRow:
    stages = {name: round(ms, 3) for name, ms in figures.stages.items()}
    replies = (texts[seq].agent for seq in figures.agent_seqs if seq in texts)
    slow_stage, slow_ms = _slow_stage(figures, usual)
    return {
        "n": n,
        "start": turn.ts,
        "speech_start": min(filter(None, (m.moment.speech_start for m in turn.marks if m.moment)), default=None),
        "user": texts[figures.user_seq].user if figures.user_seq in texts else None,
        "agent": " ".join(reply for reply, _ in groupby(filter(None, replies))) or None,
        "wait_ms": turn.wait_ms,
        "stt_ms": stages.get("stt"),
        "eou_ms": stages.get("eou"),
        "llm_ttft_ms": stages.get("llm_ttft"),
        "tool_ms": stages.get("tool"),
        "tts_ttfb_ms": stages.get("tts_ttfb"),
        "realtime_ttfb_ms": stages.get("realtime_ttfb"),
        "unexplained_ms": figures.unexplained_ms,
        "breakdown": [{"stage": stage, "ms": ms} for stage, ms in figures.breakdown],
        "slow_stage": slow_stage,
        "slow_ms": slow_ms,
        "slowest_tool": _slowest_tool(turn.marks),
        "usual": {stage: usual[stage] for stage in stages if stage in usual},
        "tokens_in": figures.tokens_in,
        "tokens_out": figures.tokens_out,
        "cost_usd": figures.cost_usd,
        "cost_partial": figures.cost_partial,
        "tools": figures.tools,
        "interrupted": turn.interrupted,
        "unanswered": turn.unanswered,
        "errors": [
            {"seq": mark.seq, "source": mark.error, "message": texts[mark.seq].error if mark.seq in texts else None}
            for mark in turn.marks
            if mark.error
        ],
        "notes": [],
        "omitted": figures.omitted,
    }


def _slow_stage(figures: TurnFigures, usual: dict[str, float]) -> tuple[str | None, float | None]:
    """Only stages of the wait can be blamed for it. The model's later calls count, as one may follow a tool."""
    taken = [(stage, round(max(ms, figures.stages[stage]), 3)) for stage, ms in figures.breakdown]
    return max(taken, key=lambda part: part[1] - usual.get(part[0], 0)) if taken else (None, None)


def _slowest_tool(marks: list[Mark]) -> str | None:
    calls = [
        (stage.ms, mark.moment.tools[0])
        for mark in marks
        for stage in mark.stages
        if stage.name == "tool" and mark.moment and mark.moment.tools
    ]
    return max(calls)[1] if calls else None
