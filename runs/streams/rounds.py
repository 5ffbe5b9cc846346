"""One round of a hub's reading, in a few statements. It changes no reader, so a failed round loses nothing."""

from dataclasses import dataclass, field

from runs.models import Change, Run
from runs.queries.live import active_runs
from runs.streams.encoding import ListChanges, Summaries
from runs.streams.following import Update, advance
from runs.streams.readers import ListReader, RunReader
from tenants.access import Access
from tenants.models import Tenant

CHANGES_PER_ROUND = 100
SNAPSHOT_NEWEST = 50


@dataclass(frozen=True)
class Unlisted:
    """Changes that list readers have not been given yet."""

    changed: frozenset[int] = frozenset()
    former_names: tuple[str, ...] = ()


@dataclass
class Round:
    cursor: int
    more: bool
    changed: set[int] = field(default_factory=set)
    former_names: list[str] = field(default_factory=list)
    unlisted: Unlisted = Unlisted()
    lists: dict[ListReader, ListChanges] = field(default_factory=dict)
    updates: dict[RunReader, Update] = field(default_factory=dict)

    def concerns(self, reader: RunReader) -> bool:
        """Any change may be the first event of a run that is being waited for."""
        return bool(self.changed) if reader.position.pk is None else reader.position.pk in self.changed


def latest_change(tenant: Tenant) -> int:
    return Change.objects.filter(tenant=tenant).order_by("-id").values_list("id", flat=True).first() or 0


def read(
    tenant: Tenant, cursor: int, lists: list[ListReader], held: Unlisted, free: list[RunReader], lapsed: bool
) -> Round:
    found = _changes_after(tenant, cursor)
    unlisted = found.unlisted = Unlisted(held.changed | found.changed, (*held.former_names, *found.former_names))
    summaries = Summaries(tenant)
    due = [reader for reader in free if lapsed or reader.stale or found.concerns(reader)]
    summaries.load(unlisted.changed if lists else ())
    found.updates = dict(zip(due, advance(tenant, [reader.position for reader in due], summaries), strict=True))
    shared: dict[tuple[bool, bool], ListChanges] = {}
    for reader in lists:
        kind = (reader.access.sees_content, reader.wants_snapshot)
        if kind not in shared:
            pks = [*unlisted.changed, *(_snapshot(reader.access) if reader.wants_snapshot else ())]
            summaries.load(pks)
            shared[kind] = ListChanges({**dict.fromkeys(unlisted.former_names), **summaries.listed(reader.access, pks)})
        if shared[kind].runs or reader.wants_snapshot:
            found.lists[reader] = shared[kind]
    return found


def _changes_after(tenant: Tenant, cursor: int) -> Round:
    changes = Change.objects.filter(tenant=tenant, id__gt=cursor).order_by("id")
    rows = list(changes.values_list("id", "changed", "gone")[:CHANGES_PER_ROUND])
    found = Round(rows[-1][0] if rows else cursor, more=len(rows) == CHANGES_PER_ROUND)
    for _, changed, gone in rows:
        found.changed.update(changed)
        for pk, name, holder in gone:
            found.changed.update((pk, holder or pk))
            found.former_names.append(name)
    return found


def _snapshot(access: Access) -> list[int]:
    newest = Run.objects.filter(tenant=access.tenant, listed=True).order_by("-created_at", "-id")
    return [*active_runs(access).values_list("id", flat=True), *newest.values_list("id", flat=True)[:SNAPSHOT_NEWEST]]
