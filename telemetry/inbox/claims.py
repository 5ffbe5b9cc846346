"""How workers share a tenant's inbox: each locks a stretch of posts, and they store them in turn."""

from django.db import OperationalError
from psycopg.errors import LockNotAvailable

from common.locks import prefer_indexes
from common.sql import integers, query
from common.units import MIB
from telemetry.inbox.posts import COLUMNS, PostRow

# A claim is large enough to spread a drain's fixed cost, and small enough that other tenants soon get their turn.
CLAIM_BYTES = 3 * MIB // 2
CLAIM_POSTS = 2_000
# A worker waits this long for each worker that is ahead of it.
TURN_SECONDS = 1
# Our own events take half the bytes of spans, and nearly as much of a worker's memory.
WEIGHT = "expanded_bytes * CASE format WHEN 'events' THEN 2 ELSE 1 END"

# This locks one post at a time, so as to stop at the first that another worker holds. Locks beyond it would keep those
# posts from that worker, which would then lock beyond ours in turn, and so on for as long as the load lasts.
# Both statements compare rows. With `tenant_id =`, a plan made while one tenant filled the inbox would walk all ids.
LOCK_FREE_POSTS = f"""
    WITH RECURSIVE reached (post, is_ours, posts, bytes) AS (
        SELECT id, true, (id > %(last)s)::int, ((id > %(last)s)::int * {WEIGHT})::int8 FROM (
            SELECT * FROM telemetry_post WHERE (tenant_id, id) >= (%(tenant)s, %(last)s) AND tenant_id <= %(tenant)s
            ORDER BY tenant_id, id LIMIT 1 FOR UPDATE SKIP LOCKED
        ) AS first_free
        UNION ALL
        SELECT following.id, EXISTS (
            SELECT FROM telemetry_post WHERE id = following.id FOR UPDATE SKIP LOCKED
        ), posts + 1, bytes + weight
        FROM reached, LATERAL (
            SELECT id, {WEIGHT} AS weight FROM telemetry_post
            WHERE (tenant_id, id) > (%(tenant)s, post) AND tenant_id <= %(tenant)s ORDER BY tenant_id, id LIMIT 1
        ) AS following
        WHERE is_ours AND posts < %(posts)s AND bytes < %(bytes)s
    )
    SELECT post, is_ours, ours.* FROM reached LEFT JOIN LATERAL (
        SELECT {WEIGHT}, {COLUMNS} FROM telemetry_post WHERE id = post AND is_ours LIMIT 1
    ) AS ours ON true WHERE post > %(last)s ORDER BY post
"""
# This scans backwards, since a comparison of rows can start the scan of an index but not end it.
EARLIER_POSTS = """
    SELECT ARRAY(
        SELECT id FROM telemetry_post WHERE (tenant_id, id) < (%(tenant)s, %(before)s) AND tenant_id >= %(tenant)s
        ORDER BY tenant_id DESC, id DESC
    )
"""


class Claim:
    """The oldest posts that no other worker holds, locked until the transaction ends. `scale` multiplies the limits."""

    def __init__(self, tenant_id: int, scale: float = 1) -> None:
        self.tenant_id, self.scale = tenant_id, scale
        self.posts: dict[int, PostRow] = {}
        # These are the ids of earlier posts, which other workers hold.
        self.ahead: list[int] = []
        # This is set if the claim stopped at another worker's post. No drain may be queued for the posts beyond that
        # one.
        self.is_cut_short = False
        self._room_posts, self._room_bytes = int(CLAIM_POSTS * scale), int(CLAIM_BYTES * scale)
        prefer_indexes()
        self.extend()

    @property
    def is_full(self) -> bool:
        return self._room_posts <= 0 or self._room_bytes <= 0

    @property
    def is_long(self) -> bool:
        """Says whether the claim holds more bytes than it could at a scale of 1."""
        return self.scale > 1 and self._room_bytes < CLAIM_BYTES * (self.scale - 1)

    def extend(self) -> dict[int, PostRow]:
        """Take the free posts that follow, and return them. `ahead` is brought up to date."""
        room = {"posts": self._room_posts, "bytes": self._room_bytes}
        rows = query(LOCK_FREE_POSTS, tenant=self.tenant_id, last=max(self.posts, default=0), **room)
        locked = {row[0]: PostRow(*row[3:]) for row in rows if row[1]}
        held = self.posts | locked
        if not held:
            return {}
        first, last = min(held), max(held)
        [(earlier,)] = query(EARLIER_POSTS, tenant=self.tenant_id, before=last)
        self.ahead = [post for post in earlier if post < first]
        # Another worker's posts can still lie among these, since posts do not always commit in the order of their ids.
        # Taking the posts on both sides of them would deadlock with that worker.
        between = min((post for post in earlier if post > first and post not in held), default=last + 1)
        taken = {post: row for post, row in locked.items() if post < between}
        self.is_cut_short = len(taken) < len(rows)
        self.posts |= taken
        self._room_posts -= len(taken)
        self._room_bytes -= sum(weight for post, _, weight, *_ in rows if post in taken)
        return taken

    def await_turn(self) -> bool:
        """Waits for the workers ahead. Returns False if one left its posts in the inbox, as those must come first.

        Raises TimeoutError if one of them is slow, and the transaction must then be rolled back.
        """
        if not self.ahead:
            return True
        # This uses no savepoint, since psycopg forgets every prepared statement when one is rolled back.
        query("SELECT set_config('lock_timeout', %s, true)", f"{TURN_SECONDS * self.scale}s")
        try:
            sql = "SELECT 1 FROM telemetry_post WHERE id = ANY (%s::int8[]) ORDER BY id LIMIT 1 FOR UPDATE"
            left = query(sql, integers(self.ahead))
        except OperationalError as error:
            if isinstance(error.__cause__, LockNotAvailable):
                raise TimeoutError from None
            raise
        query("SET LOCAL lock_timeout TO DEFAULT")
        return not left
