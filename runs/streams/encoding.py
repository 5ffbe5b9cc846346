"""Runs as JSON, encoded once with content and once without, however many readers there are."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from msgspec import Raw, json

from runs.models import Run
from runs.queries.summaries import load_runs, summary_of
from tenants.access import Access
from tenants.models import Tenant

RUNS_PER_FRAME = 200


class Summaries:
    """The runs that one round has loaded, with their encoded summaries."""

    def __init__(self, tenant: Tenant) -> None:
        self.tenant = tenant
        self.runs: dict[int, Run] = {}
        self._encoded: dict[tuple[int, bool], bytes] = {}

    def load(self, pks: Iterable[int]) -> None:
        if missing := set(pks) - self.runs.keys():
            self.runs |= load_runs(self.tenant, missing)

    def encoded(self, access: Access, run: Run) -> bytes:
        level = access.sees_content
        if (run.pk, level) not in self._encoded:
            self._encoded[run.pk, level] = json.encode(summary_of(access, run))
        return self._encoded[run.pk, level]

    def listed(self, access: Access, pks: Iterable[int]) -> dict[str, bytes]:
        runs = (self.runs[pk] for pk in pks if pk in self.runs)
        return {run.name: self.encoded(access, run) for run in runs if run.listed}


@dataclass(frozen=True)
class ListChanges:
    # This maps each changed run's id to its summary, or to None if no run has that id any more.
    runs: dict[str, bytes | None]
    # This is set if changes were skipped, so that the reader should fetch its list again.
    reload: bool = False

    @cached_property
    def frames(self) -> list[str]:
        items = list(self.runs.items())
        frames = []
        for start in range(0, max(1, len(items)), RUNS_PER_FRAME):
            part = items[start : start + RUNS_PER_FRAME]
            frame = {"runs": [Raw(run) for _, run in part if run], "removed": [name for name, run in part if not run]}
            frames.append(json.encode(frame | {"reload": True} if self.reload else frame).decode())
        return frames
