"""One round of a hub's reading, in a few statements. It changes no reader, so a failed round loses nothing."""

from dataclasses import dataclass, field

from common.sql import query
from runs.models import Change
from runs.streams.following import Update, read_updates
from runs.streams.readers import RunReader
from tenants.models import Tenant

CHANGES_PER_ROUND = 100
# Ordering by tenant too leaves the planner no other index.
CHANGES = """
    SELECT id, changed, gone FROM runs_change WHERE (tenant_id, id) > (%(tenant)s, %(cursor)s)
    AND tenant_id <= %(tenant)s ORDER BY tenant_id, id LIMIT %(most)s
"""


@dataclass
class Round:
    cursor: int
    more: bool
    changed: set[int] = field(default_factory=set)
    former_names: list[str] = field(default_factory=list)
    updates: dict[RunReader, Update] = field(default_factory=dict)

    def concerns(self, reader: RunReader) -> bool:
        """Any change may be the first event of a run that is being waited for."""
        return bool(self.changed) if reader.position.pk is None else reader.position.pk in self.changed


def latest_change(tenant: Tenant) -> int:
    return Change.objects.filter(tenant=tenant).order_by("-id").values_list("id", flat=True).first() or 0


def read(tenant: Tenant, cursor: int, free: list[RunReader], lapsed: bool) -> Round:
    found = _changes_after(tenant, cursor)
    if due := [reader for reader in free if lapsed or reader.stale or found.concerns(reader)]:
        found.updates = dict(zip(due, read_updates(tenant, [reader.position for reader in due]), strict=True))
    return found


def _changes_after(tenant: Tenant, cursor: int) -> Round:
    rows = query(CHANGES, tenant=tenant.pk, cursor=cursor, most=CHANGES_PER_ROUND)
    found = Round(rows[-1][0] if rows else cursor, more=len(rows) == CHANGES_PER_ROUND)
    for _, changed, gone in rows:
        found.changed.update(changed)
        for pk, name, holder in gone:
            found.changed.update((pk, holder or pk))
            found.former_names.append(name)
    return found
