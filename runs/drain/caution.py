"""What a tenant's drains leave in the broker for one another. Losing it only costs time."""

from collections.abc import Iterator
from contextlib import contextmanager

from telemetry.inbox import Claim
from telemetry.wake import broker

# Workers that may die on the same claim before its posts are drained singly, and on one post before it is set aside.
DEATHS_BEFORE_SINGLY, DEATHS_BEFORE_SET_ASIDE = 2, 5
DEATHS_REMEMBERED_SECONDS = 3600
ONE_WORKER_SECONDS = 10


@contextmanager
def counting_deaths(tenant_id: int, claimed: Claim) -> Iterator[tuple[bool, bool]]:
    """Whether to take only the first post, and whether to give it up. Lack of memory, say, kills a worker outright."""
    first, last = min(claimed.letters), max(claimed.letters)
    deaths_key, suspects_key = f"turnlight:draining:{tenant_id}:{first}", f"turnlight:suspects:{tenant_id}"
    commands = broker().pipeline()
    commands.incr(deaths_key)
    commands.expire(deaths_key, DEATHS_REMEMBERED_SECONDS)
    commands.get(suspects_key)
    attempts, _, suspects = commands.execute()
    deaths, last_suspect = attempts - 1, int(suspects or 0)
    if deaths >= DEATHS_BEFORE_SINGLY and first > last_suspect:
        # Any post of the claim may be the cause. Otherwise each one ahead of it would cost as many deaths again.
        broker().set(suspects_key, last_suspect := last, ex=DEATHS_REMEMBERED_SECONDS)
    try:
        yield first <= last_suspect, deaths >= DEATHS_BEFORE_SET_ASIDE
    finally:
        broker().delete(deaths_key)


def keep_to_one_worker(tenant_id: int) -> None:
    broker().set(f"turnlight:slow:{tenant_id}", 1, ex=ONE_WORKER_SECONDS)


def is_kept_to_one_worker(tenant_id: int) -> bool:
    return bool(broker().exists(f"turnlight:slow:{tenant_id}"))
