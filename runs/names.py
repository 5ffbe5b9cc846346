"""Finding a tenant's run by any id that it has had."""

from runs.models import Run
from tenants.models import Tenant


def find_run(tenant: Tenant, run_id: str) -> Run | None:
    """By the sender's original id, its pseudonym, or the id of one of its traces."""
    return Run.objects.filter(tenant=tenant, names__tenant=tenant, names__key=tenant.hash(run_id)).first()
