"""Recording that a periodic job has run."""

import time

from telemetry.postgres import query

# A job that runs every few seconds and has missed this long was down, and its unbroken stretch begins anew.
BREAK_SECONDS = 15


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
