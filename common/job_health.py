"""Recording that a periodic job has succeeded, for `/readyz` and `/operator`."""

import asyncio
import time
from contextlib import suppress

from channels.db import database_sync_to_async

from common.outages import UNAVAILABLE
from common.sql import query

# A job that runs every few seconds and has been silent this long was down, so its uptime starts again.
BREAK_SECONDS = 8
SECONDS_BETWEEN_RECORDS = 2


def record_success(job: str) -> float:
    """Returns the time at which the job's present uptime began."""
    now = time.time()
    [(since,)] = query(
        """
        INSERT INTO common_jobhealth AS health (job, last_at, since) VALUES (%s, %s, %s) ON CONFLICT (job) DO UPDATE
        SET last_at = excluded.last_at,
            since = CASE WHEN excluded.last_at - health.last_at > %s THEN excluded.since ELSE health.since END
        RETURNING since
        """,
        job,
        now,
        now,
        BREAK_SECONDS,
    )
    return float(since)


async def keep_recording(job: str) -> None:
    while True:
        with suppress(*UNAVAILABLE):
            await database_sync_to_async(record_success, thread_sensitive=False)(job)
        await asyncio.sleep(SECONDS_BETWEEN_RECORDS)


def up_since(job: str) -> float:
    """The time at which the job's uptime began in another process, or the present time if the job is down."""
    now = time.time()
    rows = query("SELECT since FROM common_jobhealth WHERE job = %s AND last_at >= %s", job, now - BREAK_SECONDS)
    return float(rows[0][0]) if rows else now
