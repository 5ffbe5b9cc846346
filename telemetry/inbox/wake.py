"""Waking a worker, by queueing a drain. A lost task only causes delay, since `sweep_inbox` finds what is waiting."""

import logging
from functools import cache

from celery import current_app
from django.conf import settings
from kombu.exceptions import OperationalError
from redis import Redis, RedisError

logger = logging.getLogger(__name__)

# The flag that a drain is queued lasts this long, which is more than the wait in a busy queue. If the task was lost,
# the sweep can then queue another.
WAKE_SECONDS = 3
# This is the lowest priority. Fresh posts go first, and the sweep makes sure that a backlog is still drained.
BACKLOG_PRIORITY = 9


@cache
def broker() -> Redis:
    return Redis.from_url(settings.REDIS_URL, socket_timeout=2, socket_connect_timeout=2)


def wake(tenant_id: int, *, for_backlog: bool = False) -> None:
    """A tenant has at most one drain queued, so that a flood cannot fill the queue ahead of the others."""
    try:
        if broker().set(_flag(tenant_id), 1, nx=True, ex=WAKE_SECONDS):
            priority = BACKLOG_PRIORITY if for_backlog else 0
            current_app.send_task("runs.tasks.drain", (tenant_id, for_backlog), ignore_result=True, priority=priority)
    except (RedisError, OperationalError):
        logger.warning("The broker is away. Posts wait in the inbox until it is back.")


def woken(tenant_id: int) -> None:
    """Call this before reading the inbox, so that any later post queues another drain."""
    broker().delete(_flag(tenant_id))


def _flag(tenant_id: int) -> str:
    return f"turnlight:wake:{tenant_id}"
