"""`turnlight serve` with its default settings, on a data folder of the benchmark's own."""

import json
import os
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil
import psycopg

from benchmarks import meter, wire
from benchmarks.contender import Contender, started
from launcher import embedded, environment

MANAGE = [sys.executable, str(Path(__file__).parents[1] / "manage.py")]
SETTINGS = re.compile(r"DATABASE_URL|REDIS_URL|DJANGO_.*|CELERY_.*|TURNLIGHT_(?!CACHE_DIR|CONDA_CHANNEL).*")
ROLES = ("web", "drain", "chores")
MAKE_TENANTS = """
import json
from tenants.models import Key, Tenant

tenants = [Tenant.objects.get_or_create(slug=slug, name=slug)[0] for slug in input().split()]
print(json.dumps([[each.slug, Key.issue(each, "ingest"), Key.issue(each, "admin")] for each in tenants]))
"""


@dataclass(frozen=True)
class Tenant:
    slug: str
    ingest_key: str
    admin_key: str

    @property
    def reading(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.admin_key}"}

    def request(self, body: bytes) -> bytes:
        return wire.request(body, {"Authorization": f"Bearer {self.ingest_key}"})

    def requests(self, bodies: Iterable[bytes]) -> list[bytes]:
        return [self.request(body) for body in bodies]


class Turnlight(Contender):
    def parts(self) -> dict[str, list[psutil.Process]]:
        parts = defaultdict(list, launcher=[self.process])
        for child in self.process.children():
            role = next((word for word in child.cmdline() if word in ROLES), child.name().removesuffix("-server"))
            parts[role] += meter.family(child) if role == "postgres" else [child]
        return parts

    def stored(self) -> int:
        return int(self.value("select coalesce(sum(last_seq - first_seq + 1), 0) from runs_block"))

    def is_settled(self) -> bool:
        # One snapshot, and a drain removes its posts in the transaction that writes their delta.
        newest = "select coalesce((select max(id) from telemetry_post), (select max(id) from runs_delta))"
        return self.value(newest) is None


def use_folder(folder: Path) -> None:
    """Point this process and its children at `folder`, and away from any installation that the shell names."""
    for name in list(filter(SETTINGS.fullmatch, os.environ)):
        del os.environ[name]
    os.environ["TURNLIGHT_DATA_DIR"] = str(folder)


@contextmanager
def serving(folder: Path) -> Iterator[Turnlight]:
    use_folder(folder)
    with started([*MANAGE, "serve", "--port", "0"], stdout=subprocess.PIPE) as process:
        assert process.stdout
        announced = (re.search(rb"running at http://.*:(\d+)", line) for line in process.stdout)
        if not (address := next(filter(None, announced), None)):
            raise SystemExit("Turnlight did not start.")
        with psycopg.connect(environment.database_url(), autocommit=True) as database:
            yield Turnlight(int(address[1]), database, psutil.Process(process.pid))


@contextmanager
def postgres_alone(folder: Path) -> Iterator[psutil.Process]:
    """The same build and settings, with none of Turnlight's processes running."""
    use_folder(folder)
    with embedded.running() as (postgres, _):
        assert postgres.process
        yield psutil.Process(postgres.process.pid)


def other_database(name: str, *, emptied: bool) -> str:
    """The URL of a second database on the embedded server."""
    with psycopg.connect(environment.database_url(), autocommit=True) as database:
        if emptied:
            database.execute(f"drop database if exists {name}")
        if not database.execute("select 1 from pg_database where datname = %s", [name]).fetchone():
            database.execute(f"create database {name}")
    return environment.database_url().replace("/turnlight?", f"/{name}?", 1)


def command(*arguments: object, given: str = "") -> str:
    line = [*MANAGE, *map(str, arguments)]
    return subprocess.run(line, input=given, stdout=subprocess.PIPE, text=True, check=True).stdout


def python(code: str, given: str = "") -> str:
    return command("shell", "--no-imports", "-c", code, given=given)


def make_tenants(slugs: Iterable[str]) -> list[Tenant]:
    return [Tenant(*fields) for fields in json.loads(python(MAKE_TENANTS, " ".join(slugs)))]
