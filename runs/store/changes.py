"""Telling live readers that something changed. They read what it was from the `Change` rows and the log."""

import asyncio
import logging
import threading
import time
from collections.abc import Iterable
from concurrent.futures import wait
from functools import cache

from channels.layers import get_channel_layer
from django.db import transaction
from msgspec import json

from common.sql import query

logger = logging.getLogger(__name__)

# A reader that is further behind than this starts again from the runs themselves.
KEEP_SECONDS = 120
# The commit waits for its notice to be sent, but only this long. If the notice were left to run during the next drain,
# each of its steps would have to wait for the GIL.
NOTICE_SECONDS = 0.02


def channel_group(tenant_id: int) -> str:
    return f"tenant.{tenant_id}"


def record_change(tenant_id: int, changed: Iterable[int], gone: Iterable[tuple[int, str, int | None]] = ()) -> None:
    """Call this while holding the tenant's lock, which is what keeps ids in commit order."""
    query(
        "INSERT INTO runs_change (tenant_id, made_at, changed, gone) VALUES (%s, %s, %s::jsonb, %s::jsonb)",
        tenant_id,
        time.time(),
        json.encode(list(changed)).decode(),
        json.encode(list(gone)).decode(),
    )
    transaction.on_commit(lambda: wait([asyncio.run_coroutine_threadsafe(_notify(tenant_id), _loop())], NOTICE_SECONDS))


async def _notify(tenant_id: int) -> None:
    try:
        if layer := get_channel_layer():
            await layer.group_send(channel_group(tenant_id), {"type": "changed"})
    except Exception as error:
        # Readers also look for changes on a timer, so a lost notice only delays them.
        logger.warning("Could not notify live readers: %s", type(error).__name__)


@cache
def _loop() -> asyncio.AbstractEventLoop:
    """Gives one lasting event loop. It keeps its connection, so a notice costs a tenth of one by `async_to_sync`."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="notify", daemon=True).start()
    return loop
