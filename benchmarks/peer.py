"""MLflow, the fastest peer measured, on loopback with its telemetry and outside calls off."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import platformdirs
import psutil
import psycopg

from benchmarks import meter, ours, wire
from benchmarks.bench import say
from benchmarks.contender import Contender, started

HOME = platformdirs.user_cache_path("mlflow-peer")
BIN = HOME / "venv/bin"
PACKAGES = ["mlflow==3.19.*", "psycopg2-binary"]
EXPERIMENT = "0"
ENVIRONMENT = {
    "PATH": f"{BIN}:{os.defpath}",
    "HOME": str(HOME),
    "LANG": "C.UTF-8",
    "DO_NOT_TRACK": "true",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_ENABLE_AI_GATEWAY": "false",
    "MLFLOW_SERVER_ENABLE_MCP": "false",
    "MLFLOW_ENABLE_MCP_TOOL_DISCOVERY": "false",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    "MLFLOW_DISABLE_AGENT_HINT": "true",
}
ROLLUPS_ON = {"MLFLOW_SQL_TRACE_ROLLUPS_ENABLED": "true"}
WORKERS = 4
# Its nightly job, run as if a week later so that even the last day is rolled up.
BUILD_ROLLUPS = """
import sys, time, sqlalchemy
from mlflow.store.db.trace_rollups import run_sql_trace_rollups

run_sql_trace_rollups(sqlalchemy.create_engine(sys.argv[1]), now_ms=int(time.time() + 7 * 86400) * 1000)
"""


class MLflow(Contender):
    postgres: psutil.Process
    store: str

    def parts(self) -> dict[str, list[psutil.Process]]:
        return {"web": meter.family(self.process), "postgres": meter.family(self.postgres)}

    def stored(self) -> int:
        return int(self.value("select count(*) from spans"))

    def is_settled(self) -> bool:
        """It commits before it replies."""
        return True

    def build_rollups(self) -> None:
        subprocess.run([BIN / "python", "-c", BUILD_ROLLUPS, self.store], env=ENVIRONMENT | ROLLUPS_ON, check=True)
        if not self.value("select count(*) from sql_trace_metric_daily_rollups"):
            raise RuntimeError("MLflow built no rollups.")


def requests(bodies: Iterable[bytes]) -> list[bytes]:
    return [wire.request(body, {"x-mlflow-experiment-id": EXPERIMENT}) for body in bodies]


def install() -> None:
    if not (BIN / "mlflow").exists():
        say(f"installing MLflow into {HOME}")
        subprocess.run([sys.executable, "-m", "venv", BIN.parent], check=True)
        subprocess.run([BIN / "pip", "install", "--quiet", *PACKAGES], check=True)


@contextmanager
def serving(folder: Path, *, emptied: bool = False, rollups: bool = False) -> Iterator[MLflow]:
    """On a database of its own in `folder`'s Postgres. Rollups add work to ingest, so they are on only for queries."""
    install()
    with ours.postgres_alone(folder) as postgres, (folder / "mlflow.log").open("wb") as log:
        url, port = ours.other_database("mlflow", emptied=emptied), _free_port()
        store = url.replace("postgresql:", "postgresql+psycopg2:", 1)
        line = [f"{BIN}/mlflow", "server", f"--host={wire.HOST}", f"--port={port}", f"--workers={WORKERS}"]
        line += ["--uvicorn-opts=--no-access-log", f"--backend-store-uri={store}"]
        line += [f"--artifacts-destination={folder / 'artifacts'}"]
        settings = ENVIRONMENT | ROLLUPS_ON if rollups else ENVIRONMENT
        with (
            started(line, cwd=HOME, env=settings, stdout=log, stderr=log) as process,
            psycopg.connect(url, autocommit=True) as database,
        ):
            server = MLflow(port, database, psutil.Process(process.pid))
            server.postgres, server.store = postgres, store
            _await_workers(server, Path(log.name))
            yield server


def _free_port() -> int:
    with socket.create_server((wire.HOST, 0)) as listener:
        return int(listener.getsockname()[1])


def _await_workers(server: MLflow, log: Path) -> None:
    deadline = time.monotonic() + wire.PATIENCE_SECONDS
    while time.monotonic() < deadline and server.process.status() != psutil.STATUS_ZOMBIE:
        with suppress(httpx.TransportError):
            if log.read_text().count("Application startup complete") >= WORKERS and server.http.get("/health"):
                return
        time.sleep(0.5)
    raise SystemExit(f"MLflow did not start.\n{log.read_text()[-3000:]}")
