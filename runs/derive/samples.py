"""The measurements that an event, a turn and a run each contribute to the rollups. Pure.

Distributions: `wait`, each stage's name, `run_duration`, and whatever a source lists in `Facts.measures`.
Amounts, read by their sum: `tokens_in`, `tokens_out`, `tokens_cached`, `cost`.
Occurrences, each of value 1: `errors`, `unpriced`, `turns`, `unanswered`, `interrupted`, `runs`, `runs_success`,
`runs_failed`, `runs_cancelled`, `runs_lost`, `runs_with_errors`.
"""

from runs.derive.records import Muted
from telemetry.sources.facts import Facts

# Metric, time, value.
Sample = tuple[str, float, float]


def event_samples(facts: Facts, ts: float, muted: int) -> list[Sample]:
    if muted & Muted.RESTATED:
        return []
    samples: list[Sample] = [(stage.name, ts, stage.ms) for stage in facts.stages]
    for metric, value in facts.measures:
        samples.append((metric, ts, value))
    if facts.error and not muted & Muted.ERROR:
        samples.append(("errors", ts, 1))
    if (usage := facts.usage) and not muted & Muted.USAGE:
        if usage.tokens_in is not None:
            samples.append(("tokens_in", ts, usage.tokens_in))
        if usage.tokens_out is not None:
            samples.append(("tokens_out", ts, usage.tokens_out))
        if usage.cached is not None:
            samples.append(("tokens_cached", ts, usage.cached))
        samples.append(("unpriced", ts, 1) if usage.cost_usd is None else ("cost", ts, usage.cost_usd))
    return samples


def turn_samples(ts: float, wait_ms: float | None, unanswered: bool, interrupted: bool) -> list[Sample]:
    samples: list[Sample] = [("turns", ts, 1)]
    if wait_ms is not None:
        samples.append(("wait", ts, wait_ms))
    if unanswered:
        samples.append(("unanswered", ts, 1))
    if interrupted:
        samples.append(("interrupted", ts, 1))
    return samples


def run_samples(
    status: str, created_at: float, last_ts: float, duration_ms: float | None, error_count: int
) -> list[Sample]:
    samples: list[Sample] = [("runs", created_at, 1)]
    if error_count:
        samples.append(("runs_with_errors", created_at, 1))
    if status != "running":
        samples.append((f"runs_{status}", last_ts, 1))
    if duration_ms is not None:
        samples.append(("run_duration", last_ts, duration_ms))
    return samples
