"""Finding a tenant's run by any id that it has had."""

from runs.models import Run
from tenants.models import Tenant
from tenants.sql import columns_of, instance_of, query

NAMED_RUN = f"""
    SELECT {columns_of(Run)} FROM runs_run
    WHERE id = (SELECT run_id FROM runs_runname WHERE tenant_id = %s AND key = %s)
"""


def find_run(tenant: Tenant, run_id: str) -> Run | None:
    """By the sender's original id, its pseudonym, or the id of one of its traces."""
    rows = query(NAMED_RUN, tenant.pk, tenant.hash(run_id))
    return instance_of(Run, rows[0]) if rows else None
