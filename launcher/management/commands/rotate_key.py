from collections.abc import Callable, Iterator
from typing import Any

from allauth.mfa.adapter import get_adapter
from allauth.mfa.models import Authenticator
from django.apps import apps
from django.conf import settings
from django.core.management import BaseCommand, CommandError
from django.db import connection, models

from tenants import vault
from tenants.keycheck import is_damage, require_right_key, retire_other_keys
from tenants.models import Installation

# An inbox row can be megabytes long.
ROWS_AT_ONCE = 50


class Command(BaseCommand):
    help = "Encrypt everything again with the first key in TURNLIGHT_ENCRYPTION_KEY. The server may be running."

    def handle(self, *args: Any, **options: Any) -> None:
        if len(settings.ENCRYPTION_KEYS) < 2:
            raise CommandError(
                "There is only one key. Start every process with TURNLIGHT_ENCRYPTION_KEY=NEW,OLD first."
            )
        require_right_key()
        with connection.cursor() as cursor:
            # Each row commits by itself, so none stays locked. The last commits below make them all durable.
            cursor.execute("SET synchronous_commit = off")
            for model, column in sealed_columns():
                self.stdout.write(f"{model._meta.db_table}.{column}: {rewrite(model, column, reseal):,}")
            self.stdout.write(f"second factors: {rewrite(Authenticator, 'data', reseal_second_factor):,}")
            cursor.execute("SET synchronous_commit = on")
            retire_other_keys()
            rewrite(Installation, "sealed_canary", reseal)
        self.stdout.write("Everything is now encrypted with the first key. The others can be removed.")


def sealed_columns() -> Iterator[tuple[type[models.Model], str]]:
    """Yields encrypted columns in model order, which puts the inbox before the set-aside rows copied from it.

    The canaries are left for last, so that no process starts without a key that some row still needs.
    """
    for model in apps.get_models():
        for field in model._meta.get_fields():
            if isinstance(field, models.BinaryField) and field.name.startswith("sealed_") and model is not Installation:
                yield model, field.name


def reseal(sealed: bytes) -> bytes:
    try:
        return vault.seal(vault.unseal(sealed))
    except vault.WrongKey as error:
        if not is_damage(error):
            raise
        return sealed


def reseal_second_factor(data: dict[str, Any]) -> dict[str, Any]:
    adapter = get_adapter()
    return data | {name: adapter.encrypt(adapter.decrypt(data[name])) for name in ("secret", "seed") if name in data}


def rewrite(model: type[models.Model], column: str, change: Callable[[Any], Any]) -> int:
    """A value that a running process replaces meanwhile is read again, never overwritten."""
    rows = model._base_manager.filter(**{f"{column}__isnull": False})
    done = 0
    for key, value in rows.values_list("pk", column).iterator(ROWS_AT_ONCE):
        while value is not None and not rows.filter(pk=key, **{column: value}).update(**{column: change(value)}):
            value = rows.filter(pk=key).values_list(column, flat=True).first()
        done += 1
    return done
