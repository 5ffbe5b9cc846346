"""What became of a tenant's events, for the Ingest page."""

import time
from collections import Counter

from msgspec import json

from common.sql import query

# This counts events by (outcome, reason).
Outcomes = Counter[tuple[str, str]]


def count_outcomes(tenant_id: int, outcomes: Outcomes) -> None:
    # The rows are sorted, so that two writers lock the same rows in the same order.
    rows = [{"outcome": key[0], "reason": key[1], "count": count} for key, count in sorted(outcomes.items()) if count]
    if not rows:
        return
    now = time.time()
    query(
        """
        INSERT INTO telemetry_ingestcount AS counts (tenant_id, hour, last_at, outcome, reason, count)
        SELECT %s, %s, %s, * FROM json_to_recordset(%s::json) AS new (outcome text, reason text, count bigint)
        ON CONFLICT (tenant_id, hour, outcome, reason)
        DO UPDATE SET count = counts.count + excluded.count, last_at = excluded.last_at
        """,
        tenant_id,
        int(now // 3600 * 3600),
        now,
        json.encode(rows).decode(),
    )
