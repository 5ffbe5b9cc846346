"""Five everyday reads over HTTP, each repeated with other runs and words, and each checked to find something."""

import time
from collections.abc import Callable, Sequence
from typing import Any

from benchmarks import history, load, ours, peer
from benchmarks.bench import Bench, Figures, percentiles
from benchmarks.history import History

STEPS = ["large", "shared"]
PAGE = 50
COMMON_WORDS = ["refund", "delivery", "account", "payment", "appointment", "tomorrow"]
# A slow query is repeated only until it has had this long.
SECONDS_PER_QUERY = 8
FEWEST_REPEATS = 5

# Takes a trace id, a rare word and a common one. Returns what it found.
Ask = Callable[[bytes, str, str], Sequence[Any]]


def run(bench: Bench) -> None:
    repeats = bench.sizes.query_repeats
    if bench.wants("queries.large"):
        bench.record("queries.large.ours", _time_ours(history.large(bench), repeats))
    if bench.wants("queries.shared"):
        shared = history.shared(bench)
        bench.record("queries.shared.ours", _time_ours(shared, repeats))
        if bench.with_peer:
            bench.record("queries.shared.peer", _time_peer(shared, repeats))


def _time_ours(data: History, repeats: int) -> Figures:
    with ours.serving(data.folder) as server:
        [tenant] = ours.make_tenants(["history"])

        def get(path: str, field: str, **params: str | int) -> Any:
            return server.http.get(path, params=params, headers=tenant.reading).raise_for_status().json()[field]

        asks: dict[str, Ask] = {
            "list": lambda *_: get("/runs", "runs", limit=PAGE),
            "run": lambda trace, *_: get(f"/runs/{load.run_id(trace)}", "events"),
            "p95": lambda *_: get(
                "/stats", "series", metric="llm_ttft", group_by="version", since=data.since, until=data.until
            ),
            "rare": lambda _, rare, common: get("/runs", "runs", limit=PAGE, q=rare),
            "common": lambda _, rare, common: get("/runs", "runs", limit=PAGE, q=common),
        }
        return _time_all(asks, data, repeats)


def _time_peer(data: History, repeats: int) -> Figures:
    """MLflow cannot group by version, and a filter turns its rollups off.

    So `p95` is the nearest that its rollups serve: a daily percentile of whole traces, with all versions together.
    `p95_by_version` is the real question, asked once per version, of the model spans' latency.
    """
    with peer.serving(data.folder, rollups=True) as server:

        def ask(method: str, path: str, **options: Any) -> Any:
            return server.http.request(method, f"/api/3.0/mlflow/traces/{path}", **options).raise_for_status().json()

        def search(word: str | None = None) -> Any:
            where = {"type": "MLFLOW_EXPERIMENT", "mlflow_experiment": {"experiment_id": peer.EXPERIMENT}}
            wanted = {"filter": f"trace.text LIKE '%{word}%'"} if word else {}
            return ask("POST", "search", json={"locations": [where], "max_results": PAGE} | wanted).get("traces")

        def p95(**options: object) -> Any:
            query = {
                "experiment_ids": [peer.EXPERIMENT],
                "metric_name": "latency",
                "aggregations": [{"aggregation_type": "PERCENTILE", "percentile_value": 95}],
                "start_time_ms": data.since // history.DAY * history.DAY * 1000,
                "end_time_ms": (data.until // history.DAY + 1) * history.DAY * 1000 - 1,
            }
            return ask("POST", "metrics", json=query | options)["data_points"]

        # Its rollups hold p50, p90 and p99. Asking for p95 would send it to the raw rows.
        rolled_up = [{"aggregation_type": "PERCENTILE", "percentile_value": 99}]
        asks: dict[str, Ask] = {
            "list": lambda *_: search(),
            "run": lambda trace, *_: ask("GET", "get", params={"trace_id": f"tr-{trace.hex()}"})["trace"]["spans"],
            "p95": lambda *_: p95(view_type="TRACES", time_interval_seconds=history.DAY, aggregations=rolled_up),
            "p95_by_version": lambda *_: [
                p95(view_type="SPANS", filters=["span.name = 'llm'", f"trace.tag.`service.version` = '{version}'"])
                for version in history.VERSIONS
            ],
            "rare": lambda _, rare, common: search(rare),
            "common": lambda _, rare, common: search(common),
        }
        return _time_all(asks, data, repeats)


def _time_all(asks: dict[str, Ask], data: History, repeats: int) -> Figures:
    samples = enumerate(data.samples(repeats + 1))
    subjects = [(trace, rare, COMMON_WORDS[number % len(COMMON_WORDS)]) for number, (trace, rare) in samples]
    timed = {name: _time(name, ask, subjects) for name, ask in asks.items()}
    return timed | {"events": data.posts * history.SPANS_PER_POST}


def _time(name: str, ask: Ask, subjects: list[tuple[bytes, str, str]]) -> Figures:
    """The first call follows a fresh start, so it is reported apart."""
    seconds: list[float] = []
    for subject in subjects:
        began = time.monotonic()
        found = ask(*subject)
        seconds.append(time.monotonic() - began)
        if not found:
            raise RuntimeError(f"The query {name!r} found nothing.")
        if len(seconds) > FEWEST_REPEATS and sum(seconds) > SECONDS_PER_QUERY:
            break
    return percentiles(seconds[1:]) | {"first_ms": round(seconds[0] * 1000, 1)}
