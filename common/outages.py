"""Telling a database outage from an error in a statement."""

import select
from typing import Any

import psycopg
from django.db import InterfaceError, OperationalError

# These mean that the database is down, full or busy. Nothing is wrong with the work, which can be tried again.
UNAVAILABLE = (OperationalError, InterfaceError, psycopg.OperationalError, psycopg.InterfaceError)


def is_outage(error: BaseException) -> bool:
    """Postgres also reports a value past one of its limits (class 54) as operational, and no retry cures that."""
    state = getattr(error, "sqlstate", None) or getattr(error.__cause__, "sqlstate", None) or ""
    return isinstance(error, UNAVAILABLE) and not state.startswith("54")


def has_hung_up(database: psycopg.BaseConnection[Any]) -> bool:
    """Whether Postgres has ended an idle connection, as on a restart. It costs no round trip."""
    if database.closed:
        return True
    # Postgres sends nothing on an idle connection except the error with which it closes it.
    poller = select.poll()
    poller.register(database.fileno(), select.POLLIN)
    return bool(poller.poll(0))
