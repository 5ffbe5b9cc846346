"""Finding a tenant's run by any id that it has had."""

from collections.abc import Callable, Iterable
from itertools import chain, count, filterfalse

from common.sql import columns_of, instance_of, instances, integers, query
from runs.models import Run
from tenants.models import Tenant

NAMED_RUN = f"""
    SELECT {columns_of(Run)} FROM runs_run
    WHERE id = (SELECT run_id FROM runs_runname WHERE tenant_id = %s AND key = %s)
"""
# The LIMIT holds the planner to one index probe per key, whatever it believes about the table's size.
NAMED_PKS = """
    SELECT name.* FROM unnest(%s::int8[]) AS wanted (key), LATERAL (
        SELECT key, run_id FROM runs_runname WHERE tenant_id = %s AND key = wanted.key LIMIT 1
    ) AS name
"""


def find_run(tenant: Tenant, run_id: str) -> Run | None:
    """The id may be the sender's original, its pseudonym, or the id of one of its traces."""
    rows = query(NAMED_RUN, tenant.pk, tenant.hash(run_id))
    return instance_of(Run, rows[0]) if rows else None


def pks_of_names(tenant: Tenant, run_ids: Iterable[str]) -> dict[str, int]:
    """Gives the primary key for each of these ids that leads to a run."""
    names = {tenant.hash(run_id): run_id for run_id in run_ids}
    return {names[key]: pk for key, pk in pks_by_key(tenant, names).items() if pk is not None}


def pks_by_key(tenant: Tenant, keys: Iterable[int]) -> dict[int, int | None]:
    """Takes the keyed hashes of ids. An unknown one is left out, and a tombstone gives None."""
    return dict(query(NAMED_PKS, integers(keys), tenant.pk))


def runs_by_key(tenant: Tenant, keys: Iterable[int]) -> dict[int, Run | None]:
    """Works as `pks_by_key` does, but gives runs. Keys that lead to the same run share one instance."""
    pks = pks_by_key(tenant, keys)
    found = instances(Run, "id = ANY (%s::int8[])", integers(set(filter(None, pks.values())))) if pks else []
    runs: dict[int | None, Run] = {run.id: run for run in found}
    return {key: runs.get(pk) for key, pk in pks.items()}


def free_pseudonym(pseudonym: str, is_taken: Callable[[str], bool]) -> str:
    """Two ids can share a pseudonym, such as one phone number typed two ways. A number keeps their runs apart."""
    candidates = chain([pseudonym], (f"{pseudonym}~{number}" for number in count(2)))
    return next(filterfalse(is_taken, candidates))
