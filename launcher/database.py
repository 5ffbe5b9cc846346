"""What a process checks before it touches stored data. Django is set up by now."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.core.management import call_command
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor

from tenants.vault import WrongKey

# Two numbers, which keeps it apart from the locks that are named by one.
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
    executor = MigrationExecutor(connection)
    if not executor.migration_plan(executor.loader.graph.leaf_nodes()):
        return
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_lock(%s, %s)", MIGRATION_LOCK)
        call_command("migrate", interactive=False, verbosity=0)
    finally:
        # The lock ends with its connection.
        connection.close()
