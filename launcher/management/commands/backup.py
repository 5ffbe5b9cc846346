from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from launcher.backups.save import save
from launcher.database import table_names
from tenants.keycheck import require_right_key
from tenants.models import Tenant


class Command(BaseCommand):
    help = "Save the database, keys and recordings in one file. The server may be running."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        # A mistyped data folder must not replace last night's backup with an empty one.
        if Tenant._meta.db_table not in table_names():
            raise CommandError("There is nothing to back up. Check TURNLIGHT_DATA_DIR and DATABASE_URL.")
        if file.exists() and not file.is_file():
            raise CommandError(f"{file} is not a regular file.")
        require_right_key()
        try:
            save(file.resolve())
        except OSError as error:
            raise CommandError(f"Cannot write {file}: {error.strerror}.") from None
        self.stdout.write(f"Saved {file}. It holds this installation's keys, so keep it private.")
