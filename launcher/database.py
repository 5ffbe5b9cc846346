"""What a process checks before it touches stored data. Django is set up by now."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.core.management import call_command
from django.db import OperationalError, connection

from common.sql import query
from tenants.vault import WrongKey

# Postgres keeps advisory locks with two keys apart from those with one.
MIGRATION_LOCK = (0x7475726E, 1)


@contextmanager
def plain_refusals() -> Iterator[None]:
    try:
        yield
    except WrongKey as error:
        raise SystemExit(str(error)) from None
    except OperationalError as error:
        raise SystemExit(f"Cannot use the database: {str(error).splitlines()[0]}") from None


def migrate() -> None:
    """Bring the schema up to date. Processes that start together take turns."""
    if _is_migrated():
        return
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_lock(%s, %s)", MIGRATION_LOCK)
        call_command("migrate", interactive=False, verbosity=0)
    finally:
        # The lock ends with its connection.
        connection.close()


def table_names() -> set[str]:
    """The tables that exist now, which before a migration or a restore may be none."""
    return {
        name for (name,) in query("SELECT tablename FROM pg_tables WHERE schemaname = ANY (current_schemas(false))")
    }


def _is_migrated() -> bool:
    try:
        call_command("migrate", "--check", verbosity=0)
    except SystemExit:
        return False
    return True
