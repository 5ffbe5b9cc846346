"""Finding a tenant's run by any id that it has had."""

from collections.abc import Iterable

from common.sql import columns_of, instance_of, integers, query
from runs.models import Run
from tenants.models import Tenant

NAMED_RUN = f"""
    SELECT {columns_of(Run)} FROM runs_run
    WHERE id = (SELECT run_id FROM runs_runname WHERE tenant_id = %s AND key = %s)
"""
NAMED_PKS = """
    SELECT key, (SELECT run_id FROM runs_runname WHERE tenant_id = %s AND key = wanted.key)
    FROM unnest(%s::int8[]) AS wanted (key)
"""


def find_run(tenant: Tenant, run_id: str) -> Run | None:
    """By the sender's original id, its pseudonym, or the id of one of its traces."""
    rows = query(NAMED_RUN, tenant.pk, tenant.hash(run_id))
    return instance_of(Run, rows[0]) if rows else None


def pks_of_names(tenant: Tenant, run_ids: Iterable[str]) -> dict[str, int]:
    """Of those ids that lead to a run."""
    names = {tenant.hash(run_id): run_id for run_id in run_ids}
    return {names[key]: pk for key, pk in query(NAMED_PKS, tenant.pk, integers(names)) if pk is not None}
