"""Every page, endpoint, command and job on a month of demo calls, and again on ten times as many."""

import json
import resource
import time
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import psycopg

from benchmarks import meter, ours
from benchmarks.bench import Bench, say
from benchmarks.history import DAY, DAYS
from benchmarks.ours import Tenant, Turnlight
from benchmarks.wide import routes
from benchmarks.wide.routes import Browser
from launcher import environment

RELEASE = "agent=order-support&version=2.4.0&base_version=2.3.1&since=%(since)s"
LIST_QUERIES = [
    "q=refund",
    "q=%%22thank+you%%22",
    "q=unsaid",
    "sort=wait",
    "sort=cost",
    "has_errors=true",
    "agent=none",
]
# Beside each route as it stands.
VARIANTS = [
    *(f"{route}?{query}" for route in ("/runs", "/dashboard/%(tenant)s/runs") for query in LIST_QUERIES),
    "/runs?user_id=nobody",
    "/stats?metric=wait",
    "/stats?metric=wait&group_by=agent,version&since=%(since)s",
    "/errors?since=%(since)s",
    f"/compare?{RELEASE}",
    f"/dashboard/%(tenant)s/compare?{RELEASE}",
]
READING_ALL = ("export",)
ALERT = {"name": "Slow", "metric": "wait", "statistic": "p95", "above": 60_000, "window_seconds": 3600}
# Runs of one length, so that a page of one has the same job at both sizes.
TYPICAL_RUNS = "select name from runs_run where status = 'success' order by abs(event_count - 40), id limit 6"
# Starting Python and Django varies by this much.
COMMAND_NOISE_MS = 200


@dataclass
class Costs:
    """CPU milliseconds."""

    events: int
    routes: dict[str, float]
    untimed: list[str]
    jobs: dict[str, float]


def run(bench: Bench) -> None:
    small, large = (_measure(bench, bench.sizes.growth_calls * times) for times in (1, 10))
    costs = routes.compare_routes(small.routes, large.routes, READING_ALL)
    costs |= routes.compare(small.jobs, large.jobs, routes.TENFOLD_JOB, COMMAND_NOISE_MS)
    bench.record("wide.growth", {"events": [small.events, large.events], "costs": costs, "untimed": large.untimed})


def _measure(bench: Bench, calls: int) -> Costs:
    say(f"timing everything on {calls:,} calls")
    with bench.scratch() as folder, bench.scratch() as spare:
        with ours.serving(folder) as server:
            [tenant] = ours.make_tenants(["wide"])
            demo = [f"--url={server.url}", f"--key={tenant.ingest_key}", f"--days={DAYS}", f"--calls={calls}"]
            ours.command("demo", *demo, "--live-seconds=0", "--seed=1")
            server.settle()
            server.tidy()
            events = server.stored()
            run_id, *others = (name for (name,) in server.database.execute(TYPICAL_RUNS))
            alert = server.http.post("/alerts", json=ALERT, headers=tenant.reading).raise_for_status().json()
            browser, since = Browser.signed_in(server, tenant), int(time.time() - DAYS * DAY)
            timed, untimed = browser.costs(browser.routes + VARIANTS, run_id=run_id, alert_id=alert["id"], since=since)
            timed |= _erasures(server, tenant, others, untimed)
        return Costs(events, timed, untimed, _commands(folder, spare, run_id))


def _erasures(server: Turnlight, tenant: Tenant, runs: list[str], untimed: list[str]) -> dict[str, float]:
    caller = {"run_id": "to-erase", "type": "run.started", "user_id": "caller-to-erase"}
    server.deliver([tenant.request(json.dumps(caller).encode())], 1)
    timed = {}
    for label, paths in {
        "DELETE /runs/{run_id}": [f"/runs/{quote(run_id, safe='')}" for run_id in runs],
        "DELETE /users/{user_id}": [f"/users/{caller['user_id']}"],
    }.items():
        with server.spending() as spent:
            replies = [server.http.delete(path, headers=tenant.reading) for path in paths]
        if all(reply.is_success for reply in replies):
            timed[label] = (spent["web"] + spent["postgres"]) * 1000 / len(paths)
        else:
            untimed.append(f"{label}: {replies[0].status_code}")
    server.settle()
    return timed


def _commands(folder: Path, spare: Path, run_id: str) -> dict[str, float]:
    """With the server stopped, so that its periodic jobs neither add to a command's cost nor do its work."""
    backup, timed = folder / "backup", {}
    with ours.postgres_alone(folder) as postgres:

        def cpu_ms(*arguments: object) -> float:
            def so_far() -> float:
                ended = resource.getrusage(resource.RUSAGE_CHILDREN)
                return ended.ru_utime + ended.ru_stime + meter.cpu_seconds(meter.family(postgres))

            before = so_far()
            ours.command(*arguments)
            return (so_far() - before) * 1000

        start_up = cpu_ms("shell", "--no-imports", "-c", "pass")

        def time_command(label: str, *arguments: object) -> None:
            timed[f"turnlight {label}"] = max(0, cpu_ms(*arguments) - start_up)

        time_command("trace", "trace", run_id, "--tenant=wide")
        time_command("rebuild", "rebuild")
        time_command("backup", "backup", backup)
        time_command("retention, with nothing due", "retention")
        with psycopg.connect(environment.database_url(), autocommit=True) as database:
            database.execute("update runs_run set arrived_at = arrived_at - %s", [3 * DAY])
            for period in ("content_days", "run_days"):
                database.execute(f"update tenants_tenant set {period} = 1")
                time_command(f"retention, all past {period}", "retention")
    with ours.postgres_alone(spare) as postgres:
        time_command("restore", "restore", backup)
    return timed
