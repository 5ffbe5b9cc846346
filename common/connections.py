"""Database connections for streams, long requests and ingest, none of which may keep one from the pool."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, ParamSpec, TypeVar

from django.conf import settings
from django.db import connection
from psycopg.conninfo import make_conninfo

P = ParamSpec("P")
R = TypeVar("R")

LIBPQ_NAMES = {"NAME": "dbname", "USER": "user", "PASSWORD": "password", "HOST": "host", "PORT": "port"}
NOT_FOR_LIBPQ = ("pool", "prepare_threshold")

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


def connection_string() -> str:
    """The address and options of Django's database, for a connection that Django does not manage."""
    database: dict[str, Any] = settings.DATABASES["default"]
    address = {name: database[setting] for setting, name in LIBPQ_NAMES.items() if database[setting]}
    options = {name: value for name, value in database["OPTIONS"].items() if name not in NOT_FOR_LIBPQ}
    return make_conninfo("", **address | options | {"client_encoding": "UTF8"})
