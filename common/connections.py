"""Using the database from a stream or a long request without keeping a connection from the pool."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import ParamSpec, TypeVar

from django.conf import settings
from django.db import connection

P = ParamSpec("P")
R = TypeVar("R")

# However many streams are open, they use at most this many of the pool's connections.
_threads = ThreadPoolExecutor(4, thread_name_prefix="streams")


async def in_thread(function: Callable[P, R], *args: P.args, **kwargs: P.kwargs) -> R:
    def call() -> R:
        try:
            return function(*args, **kwargs)
        finally:
            connection.close()

    return await asyncio.get_running_loop().run_in_executor(_threads, call)


def release_connection() -> None:
    """Returns this thread's connection to the pool, if the process has one. Call it outside any transaction."""
    if "pool" in settings.DATABASES["default"]["OPTIONS"]:
        connection.close()
