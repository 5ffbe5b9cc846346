"""The encrypted queue between acknowledging a post and appending its events."""

import threading
from collections.abc import Iterable
from typing import NamedTuple

import zstandard
from django.db import OperationalError, transaction
from psycopg.errors import LockNotAvailable

from telemetry.limits import MIB
from telemetry.models import SetAside
from telemetry.postgres import integers, prefer_indexes, query
from telemetry.wake import wake
from tenants import vault
from tenants.models import Tenant

# Large enough to spread a drain's fixed cost, and small enough that other tenants soon get their turn.
CLAIM_BYTES = 3 * MIB // 2
CLAIM_POSTS = 2_000
# How long a worker waits for each one ahead of it.
TURN_SECONDS = 1


class _Codec(threading.local):
    """Setting one up costs more than a small post does."""

    def __init__(self) -> None:
        self.compress = zstandard.ZstdCompressor(level=1).compress
        self.decompress = zstandard.ZstdDecompressor().decompress


_codec = _Codec()


class Letter(NamedTuple):
    """The columns of a `Post`."""

    tenant_id: int
    arrived_at: float
    format: str
    expanded_bytes: int
    sealed_body: bytes

    @classmethod
    def of(cls, tenant_id: int, arrived_at: float, format: str, body: bytes) -> "Letter":
        return cls(tenant_id, arrived_at, format, len(body), vault.seal(_codec.compress(body)))

    def body(self) -> bytes:
        return _codec.decompress(vault.unseal(self.sealed_body))


COLUMNS = ", ".join(Letter._fields)


class Claim(NamedTuple):
    """Posts that this transaction has locked, and the earlier ones that other workers hold."""

    letters: dict[int, Letter]
    ahead: list[int]
    more_waiting: bool


def claim(tenant_id: int) -> Claim:
    """Lock the oldest posts that no other worker holds, until the transaction ends."""
    prefer_indexes()
    # With `tenant_id =`, a plan made while one tenant filled the inbox would walk the ids of all tenants.
    rows = query(
        f"""
        WITH first_free AS (
            SELECT id FROM telemetry_post WHERE tenant_id BETWEEN %s AND %s
            ORDER BY tenant_id, id LIMIT 1 FOR UPDATE SKIP LOCKED
        ), following AS (
            SELECT id, sum(expanded_bytes) OVER (ORDER BY tenant_id, id) - expanded_bytes AS bytes_before
            FROM telemetry_post WHERE (tenant_id, id) >= (%s, (SELECT id FROM first_free)) AND tenant_id <= %s
            ORDER BY tenant_id, id LIMIT {CLAIM_POSTS}
        )
        SELECT id, {COLUMNS} FROM telemetry_post
        WHERE id = ANY (ARRAY(SELECT id FROM following WHERE bytes_before < {CLAIM_BYTES}))
        ORDER BY id FOR UPDATE SKIP LOCKED
        """,
        *[tenant_id] * 4,
    )
    letters = {row[0]: Letter(*row[1:]) for row in rows}
    if not letters:
        return Claim({}, [], False)
    last = rows[-1][0]
    # Backwards, since a comparison of rows can start the scan of an index but not end it.
    sql = "SELECT id FROM telemetry_post WHERE tenant_id >= %s AND (tenant_id, id) < (%s, %s)"
    [(earlier,)] = query(f"SELECT ARRAY({sql} ORDER BY tenant_id DESC, id DESC)", tenant_id, tenant_id, last)
    others = [post for post in earlier if post not in letters]
    # Another's posts can lie among these, if it claimed at the same moment or a dead worker let the first ones go.
    # To take those on both sides would deadlock with it.
    between = min((post for post in others if post > rows[0][0]), default=last + 1)
    unbroken = {post: letter for post, letter in letters.items() if post < between}
    # Posts that arrive from now on bring a wake of their own.
    is_full = len(letters) == CLAIM_POSTS or sum(letter.expanded_bytes for letter in letters.values()) >= CLAIM_BYTES
    return Claim(unbroken, [post for post in others if post < between], is_full or len(unbroken) < len(letters))


def await_turn(claimed: Claim) -> bool:
    """Wait for the workers ahead. False if one of them failed, so that its posts come first.

    Raises TimeoutError if one of them is slow, and the transaction must then be undone.
    """
    if not claimed.ahead:
        return True
    # No savepoint, since psycopg forgets every prepared statement when one is rolled back.
    query("SELECT set_config('lock_timeout', %s, true)", f"{TURN_SECONDS}s")
    try:
        sql = "SELECT 1 FROM telemetry_post WHERE id = ANY (%s::int8[]) ORDER BY id LIMIT 1 FOR UPDATE"
        left = query(sql, integers(claimed.ahead))
    except OperationalError as error:
        if isinstance(error.__cause__, LockNotAvailable):
            raise TimeoutError from None
        raise
    query("SET LOCAL lock_timeout TO DEFAULT")
    return not left


def remove(posts: list[int]) -> None:
    query("DELETE FROM telemetry_post WHERE id = ANY (%s::int8[])", integers(posts))


def set_aside(letter: Letter, reason: str, event_count: int | None) -> None:
    SetAside.objects.create(**letter._asdict(), reason=reason, event_count=event_count)


def retry_set_aside(tenant: Tenant, ids: Iterable[int] | None = None) -> int:
    """Put some or all of a tenant's set-aside batches back in the inbox, and return how many there were."""
    batches = SetAside.objects.filter(tenant=tenant)
    chosen = (batches if ids is None else batches.filter(pk__in=ids)).values_list("pk", flat=True)
    moved = query(
        f"""
        WITH taken AS (DELETE FROM telemetry_setaside WHERE id = ANY (%s::int8[]) RETURNING id, {COLUMNS})
        INSERT INTO telemetry_post ({COLUMNS}) SELECT {COLUMNS} FROM taken ORDER BY id RETURNING id
        """,
        integers(chosen),
    )
    transaction.on_commit(lambda: wake(tenant.pk))
    return len(moved)


def oldest_arrivals() -> dict[int, float]:
    """When the first waiting post arrived, for each tenant that has one. It costs one look-up per such tenant."""
    rows = query(
        """
        WITH RECURSIVE firsts AS (
            (SELECT tenant_id, arrived_at FROM telemetry_post ORDER BY tenant_id, id LIMIT 1)
            UNION ALL
            SELECT next.* FROM firsts, LATERAL (
                SELECT tenant_id, arrived_at FROM telemetry_post
                WHERE tenant_id > firsts.tenant_id ORDER BY tenant_id, id LIMIT 1
            ) AS next
        )
        SELECT * FROM firsts
        """
    )
    return dict(rows)
