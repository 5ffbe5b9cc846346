"""Recording that a periodic job has run."""

import asyncio
import time
from contextlib import suppress

from channels.db import database_sync_to_async

from telemetry.postgres import UNAVAILABLE, query

# A job that runs every few seconds and has missed this long was down, and its unbroken stretch begins anew.
BREAK_SECONDS = 8
SECONDS_BETWEEN_BEATS = 2


def beat(job: str) -> float:
    """Returns since when the job has run without a break."""
    now = time.time()
    [(since,)] = query(
        """
        INSERT INTO runs_pulse AS pulse (job, last_at, since) VALUES (%s, %s, %s) ON CONFLICT (job) DO UPDATE
        SET last_at = excluded.last_at,
            since = CASE WHEN excluded.last_at - pulse.last_at > %s THEN excluded.since ELSE pulse.since END
        RETURNING since
        """,
        job,
        now,
        now,
        BREAK_SECONDS,
    )
    return float(since)


async def keep_beating(job: str) -> None:
    while True:
        with suppress(*UNAVAILABLE):
            await database_sync_to_async(beat, thread_sensitive=False)(job)
        await asyncio.sleep(SECONDS_BETWEEN_BEATS)


def up_since(job: str) -> float:
    """Since when another process has run the job without a break. If it is down, that is now."""
    now = time.time()
    rows = query("SELECT since FROM runs_pulse WHERE job = %s AND last_at >= %s", job, now - BREAK_SECONDS)
    return float(rows[0][0]) if rows else now
